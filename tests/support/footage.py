"""What the test cameras show: a pan that repeats without a seam, as a list of compressed frames."""
import functools
import re
import statistics

import numpy as np

import scenes
from programs import ffmpeg

STEP, COUNT = 2, 64
ENCODERS = {
    "h264": ("-c:v", "libx264", "-qp", "20", "-bf", "0", "-x264-params", "aud=1:keyint={gop}:scenecut=0"),
    "hevc": ("-c:v", "libx265", "-x265-params",
             "qp=20:bframes=0:aud=1:repeat-headers=1:keyint={gop}:scenecut=0:open-gop=0:log-level=error"),
    "mjpeg": ("-c:v", "mjpeg", "-q:v", "3", "-huffman", "default", "-force_duplicated_matrix", "1", "-pix_fmt", "yuvj420p"),
}
FRAME_STARTS = {"h264": b"\0\0\0\x01\x09", "hevc": b"\0\0\0\x01\x46\x01", "mjpeg": b"\xff\xd8"}


@functools.cache
def pan(codec="h264", size=(128, 96), gop=8, options=()):
    width, height = size
    tile = scenes.texture(STEP * COUNT, height)
    frames = [tile[:, (np.arange(width) + STEP * i) % tile.shape[1]] for i in range(COUNT)]
    encoder = [word.format(gop=gop) for word in ENCODERS[codec]]
    video = ffmpeg("-i", "-", "-pix_fmt", "yuv420p", *encoder, *options, "-f", codec, "-", input=scenes.y4m(frames))
    return re.split(b"(?=" + re.escape(FRAME_STARTS[codec]) + b")", video)[1:]


def remux(frames, codec, container, *options, rate=25):
    return ffmpeg("-r", str(rate), "-f", codec, "-i", "-", "-c", "copy", *options, "-f", container, "-", input=b"".join(frames))


def is_right(field):
    """Whether it shows the pan between the two frames that it names."""
    period = STEP * COUNT
    return ((statistics.median_low(field["dx"]) - STEP * (field["frame"] - field["ref"])) % period == 0
            and statistics.median_low(field["dy"]) == 0)


def assert_sound(fields):
    assert [(field["frame"], is_right(field), field["suspect"]) for field in fields] == [
        (frame, True, False) for frame in sorted({field["frame"] for field in fields})]
