#!/usr/bin/python3
"""Steadies a shaky clip, in grey, from the camera's motion. It needs OpenCV.

Usage: stabilise.py shaky.mp4 | ffplay -
"""
import sys

import cv2
import numpy as np

import mvec

# The share of its lag that the steady view makes up in each frame, so that it follows a pan and not a shake.
FOLLOWING = 0.05

to_view = np.eye(3)  # from the frame's pixels to those of the steady view
for number, field in enumerate(mvec.read(sys.argv[1], frames=True)):
    if number == 0:
        rate = round(1000 / (field.pts - field.ref_pts)) if field.pts and field.ref_pts is not None else 25000
        print(f"YUV4MPEG2 W{field.width} H{field.height} F{rate}:1000 Cmono", flush=True)
    if field.cut:
        to_view = np.eye(3)
    elif camera := field.camera:
        to_reference = np.eye(3)
        to_reference[:2] = cv2.getRotationMatrix2D((field.width / 2, field.height / 2), -camera.angle, camera.scale)
        to_reference[:2, 2] += camera.dx, camera.dy
        to_view = (1 - FOLLOWING) * (to_view @ to_reference) + FOLLOWING * np.eye(3)
    steady = cv2.warpAffine(field.frame_luma, to_view[:2], (field.width, field.height), borderMode=cv2.BORDER_REPLICATE)
    sys.stdout.buffer.write(b"FRAME\n" + steady.tobytes())
