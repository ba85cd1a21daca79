"""Figures that move over a still picture by fractions of a pixel, and whose true boxes are known."""
import dataclasses

import numpy as np

import scenes
import yard


@dataclasses.dataclass
class Figure:
    """Its top left corner goes straight from each stop to the next. A stop is seconds, x and y."""
    stops: list
    size: tuple = (40, 96)
    level: float = 60
    grain: float = 0.6
    seed: int = 11

    def box(self, seconds):
        times, xs, ys = zip(*self.stops)
        return np.interp(seconds, times, xs), np.interp(seconds, times, ys), *self.size

    def paste(self, frame, seconds):
        x, y, width, height = self.box(seconds)
        look = self.level + self.grain * (scenes.texture(width, height, self.seed) - 128)
        left, top = int(np.floor(x)), int(np.floor(y))
        return sum(across * down * yard.pasted(frame, look, left + i, top + j)
                   for i, across in enumerate([1 - (x - left), x - left])
                   for j, down in enumerate([1 - (y - top), y - top]) if across * down)


def staged(backgrounds, figures, rate):
    """Later figures are in front."""
    for i, frame in enumerate(backgrounds):
        for figure in figures:
            frame = figure.paste(frame, i / rate)
        yield frame


def film(figures, seconds, rate=10, picture=None, path="clip.mp4"):
    picture = 0.5 * yard.background(480, 272) + 80 if picture is None else picture
    return yard.film(path, staged([picture] * round(seconds * rate), figures, rate), rate=rate)


def two_abreast(path="walk.mp4"):
    """One above the other, they cross the middle of the picture to the right in the same frame."""
    return film([Figure([(0, -60, top), (4, 380, top)], (40, 80)) for top in (24, 168)], 4, picture=np.full((272, 480), 160.0),
                path=path)
