"""Pairs of frames with their true motion, and the textures that generated ones are made of."""
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Array = Any  # Debian's NumPy has no usable types


@dataclass
class Pair:
    name: str
    group: str
    reference: Array
    current: Array
    truth: Array  # height x width x (dx, dy); NaN where unknown
    hidden: Array = None  # which pixels the reference does not show, if that is known


def y4m(frames: list[Array]) -> bytes:
    height, width = frames[0].shape
    header = f"YUV4MPEG2 W{width} H{height} F25:1 Cmono\n".encode()
    return header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)


def read_y4m(film: bytes) -> Array:
    header, body = film.split(b"\n", 1)
    width, height = (int(word[1:]) for word in header.split()[1:3])
    marker = len("FRAME\n")
    return np.frombuffer(body, np.uint8).reshape(-1, marker + width * height)[:, marker:].reshape(-1, height, width).copy()


def read_pair(video: Path) -> Pair:
    """NAME.y4m holds the grey reference and current frames, and NAME.truth.npz the array `flow`."""
    truth = np.load(video.with_suffix(".truth.npz"))["flow"].astype(np.float32)
    reference, current = read_y4m(video.read_bytes())
    group = "large" if video.stem.startswith(("Sintel", "KITTI")) else "Middlebury"
    return Pair(video.stem, group, reference, current, truth)


def cloud(random: Array, shape: tuple[int, int], roughness: float) -> Array:
    """Noise with unit variance, and less fine detail the lower `roughness` is."""
    frequency = np.hypot(np.fft.fftfreq(shape[0], np.array(1))[:, None], np.fft.fftfreq(shape[1], np.array(1)))
    picture = np.fft.ifft2(np.fft.fft2(random.normal(size=shape)) / (frequency + 0.004) ** (2 - roughness)).real
    return ((picture - picture.mean()) / picture.std()).astype(np.float32)


def surface(random: Array, shape: tuple[int, int]) -> Array:
    """Patches with sharp edges, some rough and some nearly flat."""
    patches = np.floor(1.5 * cloud(random, shape, 0.2)) * 2.4 % 3
    detail = cloud(random, shape, random.uniform(0.5, 1.2)) * patches * random.uniform(2, 9)
    return cv2.GaussianBlur(random.uniform(60, 140) + 20 * patches + detail, (0, 0), 0.7)


def stills(video: Path, count: int = 8) -> list[Array]:
    """Grey frames from all through the video's first half minute."""
    film = subprocess.check_output(["ffmpeg", "-nostdin", "-v", "fatal", "-t", "30", "-i", f"file:{video}", "-vf",
                                    "select=not(mod(n\\,12))", "-vsync", "0", "-pix_fmt", "gray", "-f", "yuv4mpegpipe", "-"])
    frames = read_y4m(film)
    return [frames[index].astype(np.float32) for index in np.linspace(0, len(frames) - 1, count).astype(int)]
