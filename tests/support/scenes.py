"""Generates video with known motion."""
from pathlib import Path

import numpy as np


def texture(width, height, seed=1):
    """Detail at all scales, as in a photograph: floats from 0 to 255."""
    random = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width)[None, :])
    spectrum = np.fft.fft2(random.normal(size=(height, width))) * np.exp(-4 * frequency) / (frequency + 0.01)
    picture = np.fft.ifft2(spectrum).real
    return np.clip(128 + 45 * (picture - picture.mean()) / (picture.std() or 1), 0, 255)


def panning(width, height, count, dx, dy, seed=1):
    """Frames whose true vector is (dx, dy), in whole pixels."""
    picture = texture(width + 64, height + 64, seed)
    return [np.roll(picture, (-i * dy, -i * dx), (0, 1))[:height, :width] for i in range(count)]


def to_bytes(frame):
    return np.clip(np.rint(frame), 0, 255).astype(np.uint8).tobytes()


def y4m(frames, rate=25):
    height, width = frames[0].shape
    header = f"YUV4MPEG2 W{width} H{height} F{rate}:1 Ip A1:1 Cmono\n".encode()
    return header + b"".join(b"FRAME\n" + to_bytes(frame) for frame in frames)


def write_y4m(path, frames, rate=25):
    Path(path).write_bytes(y4m(frames, rate))
    return str(Path(path).resolve())
