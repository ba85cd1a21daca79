"""Pairs of frames with their true motion: read from a folder, or generated."""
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


def y4m(frames: list[Array]) -> bytes:
    height, width = frames[0].shape
    header = f"YUV4MPEG2 W{width} H{height} F25:1 Cmono\n".encode()
    return header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)


def read_pair(video: Path) -> Pair:
    """NAME.y4m holds the grey reference and current frames, and NAME.truth.npz the array `flow`."""
    truth = np.load(video.with_suffix(".truth.npz"))["flow"].astype(np.float32)
    frames = np.frombuffer(video.read_bytes().split(b"\n", 1)[1], np.uint8).reshape(2, -1)[:, len("FRAME\n"):]
    reference, current = np.ascontiguousarray(frames).reshape(2, *truth.shape[:2])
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


def generate_pair(seed: int, group: str, speed: float, shape: tuple[int, int] = (480, 640)) -> Pair:
    """A background and five objects that each shift, turn and zoom, under changing light and sensor noise."""
    random = np.random.default_rng(seed)
    y, x = np.indices(shape, np.float32)
    reference, current, truth = np.zeros(shape), np.zeros(shape), np.zeros((*shape, 2), np.float32)
    for layer in range(6):
        centre = random.uniform(0, 1, 2) * shape[::-1]
        radii: Array = random.uniform(25, 110, 2) if layer else (np.inf, np.inf)
        turn = cv2.getRotationMatrix2D(tuple(centre), random.normal() * speed / 12, 1 + random.normal() * speed / 600)
        turn[:, 2] += random.uniform(-speed, speed, 2)
        there = (turn[:, 0] * x[..., None] + turn[:, 1] * y[..., None] + turn[:, 2]).astype(np.float32)
        texture = surface(random, shape)
        for frame, u, v in (reference, x, y), (current, there[..., 0], there[..., 1]):
            inside = np.hypot((u - centre[0]) / radii[0], (v - centre[1]) / radii[1]) < 1
            frame[inside] = cv2.remap(texture, u.copy(), v.copy(), cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)[inside]
        truth[inside] = (there - np.dstack([x, y]))[inside]
    current = current * random.uniform(0.95, 1.05) + random.uniform(-5, 5)
    noisy = [np.clip(np.rint(frame + random.normal(0, 2, shape)), 0, 255).astype(np.uint8) for frame in (reference, current)]
    return Pair(f"{group} {seed}", group, noisy[0], noisy[1], truth)


def generated_pairs() -> list[Pair]:
    return [generate_pair(seed, group, speed)
            for group, speed, first in (("slow", 4, 100), ("quick", 30, 200)) for seed in range(first, first + 10)]
