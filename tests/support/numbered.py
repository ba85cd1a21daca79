"""Colour video in which each frame shows its own number, and a square crosses the picture now and then."""
from pathlib import Path

import numpy as np

import scenes
from programs import ffmpeg

WIDTH, HEIGHT, BITS, CELL = 320, 192, 10, 32
PERIOD, CROSSING = 60, range(5, 45)
RED = 200, 40, 30
# The number and the red patch are in the top rows.
OPTIONS = {"mask.number": "0,0 1,0 1,0.34 0,0.34", "quiet_time": "0.2"}
FLAGS = "--mask", "number=" + OPTIONS["mask.number"], "--quiet-time", OPTIONS["quiet_time"]
CONFIG = "".join(f"{key} = {value}\n" for key, value in OPTIONS.items())


def frames(count):
    ground, square = scenes.texture(WIDTH, HEIGHT), scenes.texture(48, 48, seed=2)
    for number in range(count):
        frame = np.repeat(ground[..., None], 3, axis=2)
        frame[:CELL] = np.repeat([255 * (number >> bit & 1) for bit in range(BITS)], CELL)[:, None]
        frame[CELL:2 * CELL, :2 * CELL] = RED
        if number % PERIOD in CROSSING:
            left = 20 + 6 * (number % PERIOD - CROSSING.start)
            frame[112:160, left:left + 48] = square[..., None] * (0.3, 0.6, 1)
        yield frame.astype(np.uint8)


def write(path="numbered.mp4", count=PERIOD, *options):
    """The square makes one motion event in each period."""
    ffmpeg("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{WIDTH}x{HEIGHT}", "-i", "-", "-pix_fmt", "yuv420p", "-crf", "14",
           "-preset", "veryfast", *options, path, input=b"".join(frame.tobytes() for frame in frames(count)))
    return str(Path(path).absolute())


def turned(clip, path="turned.mp4"):
    """The same MP4, to be displayed a quarter turn clockwise."""
    movie = Path(clip).read_bytes()
    matrix = movie.rindex(b"tkhd") + 44
    quarter_turn = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    Path(path).write_bytes(movie[:matrix] + quarter_turn + movie[matrix + len(quarter_turn):])
    return path


def decode(file):
    """The RGB pixels of a JPEG or a PNG."""
    _, size, _, pixels = ffmpeg("-i", "-", "-pix_fmt", "rgb24", "-f", "image2pipe", "-c", "ppm", "-", input=file).split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 3).astype(int)


def number_in(file):
    pixels = decode(file)
    cell = CELL * pixels.shape[1] // WIDTH
    return sum((pixels[cell // 2, bit * cell + cell // 2, 1] > 128) << bit for bit in range(BITS))


def colour_error(file):
    return np.abs(decode(file)[CELL + CELL // 2, CELL] - RED).max()
