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


def shifted(picture, dx, dy):
    """The frame whose true vector to `picture` is (dx, dy), in any fraction of a pixel. It wraps around."""
    height, width = picture.shape
    phase = np.fft.fftfreq(height)[:, None] * dy + np.fft.fftfreq(width)[None, :] * dx
    return np.fft.ifft2(np.fft.fft2(picture) * np.exp(2j * np.pi * phase)).real


def street(width, height):
    """A flat sky with a faint slope, and a bare wall, over textured ground."""
    picture = texture(width, height)
    picture[:height // 3] = np.linspace(200, 185, height // 3)[:, None]
    picture[height // 4:3 * height // 4, :width // 3] = 110
    return picture


def with_noise(frames, deviation, seed=1):
    random = np.random.default_rng(seed)
    return [frame + random.normal(0, deviation, frame.shape) for frame in frames]
