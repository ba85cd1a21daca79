"""Generates pairs of frames whose true motion is exact, from the frames of real videos if there are any.

A scene is a stack of layers. Each has a texture and an outline in the reference, and a motion that says where each pixel
of the current frame finds it there. The `tuning` part and the `held-out` part share no video and no seed.
"""
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pairs import Array, Pair, cloud, read_y4m, stills, surface, y4m

PARTS = ("tuning", "held-out")
SHAPE = (360, 640)
# The least and the greatest typical motion of each kind of scene, in pixels.
KINDS = {"creeping": (0.1, 1), "slow": (1, 5), "quick": (5, 25), "fast": (25, 100), "driving": (2, 40), "thin": (1, 15)}

# Both take the x and y of each pixel.
Motion = Callable[[Array, Array], tuple[Array, Array]]
Outline = Callable[[Array, Array], Array]


@dataclass
class Layer:
    texture: Callable[[Array, Array], Array]
    outline: Outline  # how far a point of the reference is inside it, in pixels
    motion: Motion
    light: float


def sample(picture: Array, x: Array, y: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    return cv2.remap(picture, x.astype(np.float32), y.astype(np.float32), interpolation, borderMode=cv2.BORDER_REFLECT)


class Scene:
    def __init__(self, seed: int, pictures: list[Array], shape: tuple[int, int]):
        self.random: Array = np.random.default_rng(seed)
        self.pictures, self.shape = pictures, shape
        self.size = np.array(shape[::-1], float)
        self.y, self.x = np.indices(shape, np.float32)
        self.layers: list[Layer] = []

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def texture(self) -> Callable[[Array, Array], Array]:
        """It is turned a little, so that neither frame has the picture's own grid of pixels."""
        picture = self.pictures[self.random.integers(len(self.pictures))] if self.pictures else surface(self.random, self.shape)
        scale = min(1.2, self.between(0.5, 1.1) * max(1, 800 / picture.shape[1]))
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        left, top = self.random.uniform(0, 1, 2) * np.maximum(np.array(picture.shape[::-1]) - self.size, 40)
        tilt = self.random.uniform(-0.1, 0.1)
        return lambda x, y: sample(picture, left + x + tilt * y, top + y - tilt * x, cv2.INTER_CUBIC)

    def smooth_field(self, feature_pixels: float) -> Callable[[Array, Array], Array]:
        coarse = self.random.normal(size=(24, 24)).astype(np.float32)
        fine = cv2.resize(coarse, None, fx=16, fy=16, interpolation=cv2.INTER_CUBIC)
        return lambda x, y: sample(fine, 64 + 16 * x / feature_pixels, 64 + 16 * y / feature_pixels)

    def motion(self, speed: float, centre: Array, radius: float, base: Motion | None = None) -> Motion:
        """A shift, with some turning, zooming, perspective and bending."""
        angle = self.random.uniform(0, 2 * np.pi)
        shift = speed * self.between(0.4, 1.5) * np.array([np.cos(angle), 0.7 * np.sin(angle)])
        strain = min(0.08, speed * self.between(0.05, 0.6) / radius)
        zoom, roll, stretch, shear, tilt_x, tilt_y = strain * self.random.normal(size=6) * (1, 1, 0.4, 0.4, 0.3, 0.3)
        bend = strain * radius * self.random.choice([0, 0.1, 0.25])
        bend_x, bend_y = self.smooth_field(radius / 1.5), self.smooth_field(radius / 1.5)

        def move(x: Array, y: Array) -> tuple[Array, Array]:
            u, v = x - centre[0], y - centre[1]
            depth = np.maximum(1 + (tilt_x * u + tilt_y * v) / radius, 0.5)
            dx = (u + (zoom + stretch) * u + (shear - roll) * v) / depth - u + shift[0] + bend * bend_x(x, y)
            dy = (v + (zoom - stretch) * v + (shear + roll) * u) / depth - v + shift[1] + bend * bend_y(x, y)
            return base(x + dx, y + dy) if base else (x + dx, y + dy)
        return move

    def add(self, outline: Outline, motion: Motion) -> None:
        self.layers.append(Layer(self.texture(), outline, motion, 1 + self.random.normal() * self.random.choice([0, 0.02])))

    def add_blob(self, centre: Array, radius: float, motion: Motion) -> None:
        radii, rough = radius * self.random.uniform(0.6, 1.4, 2), self.smooth_field(radius / 1.5)
        self.add(lambda x, y: radius * (1 + 0.2 * rough(x, y) - np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])),
                 motion)

    def add_bar(self, centre: Array, motion: Motion) -> None:
        angle, width, length = self.random.uniform(0, np.pi), self.between(1, 8), self.between(40, 200)
        cos, sin = np.cos(angle), np.sin(angle)
        self.add(lambda x, y: np.minimum(width - abs((x - centre[0]) * cos + (y - centre[1]) * sin),
                                         length - abs((y - centre[1]) * cos - (x - centre[0]) * sin)), motion)

    def lay_objects(self, speed: float, bars: int) -> None:
        camera = self.motion(speed * self.random.choice([0, 0.5, 1, 1, 1]), self.size / 2, self.size[0] / 2)
        self.add(lambda x, y: 1 + 0 * x, camera)
        for index in range(self.random.integers(1, 6) + bars):
            centre, radius = self.random.uniform(0, 1, 2) * self.size, self.between(20, 130) * self.size[1] / SHAPE[0]
            motion = self.motion(speed * self.between(0.3, 1.2), centre, radius, camera)
            if index < bars:
                self.add_bar(centre, motion)
            else:
                self.add_blob(centre, radius, motion)

    def lay_street(self, speed: float) -> None:
        """The camera drives along a road between two walls. The reference is the later frame."""
        focus = self.size * self.random.uniform(0.4, 0.6, 2)
        advance, yaw = speed / self.size[0] * 4, self.random.normal(size=2) * speed / 8

        def plane(nearness: Outline, own: float = 1) -> Motion:
            def move(x: Array, y: Array) -> tuple[Array, Array]:
                growth = 1 / np.maximum(1 - own * advance * nearness(x - focus[0], y - focus[1]), 0.5)
                return focus[0] + (x - focus[0]) * growth + yaw[0], focus[1] + (y - focus[1]) * growth + yaw[1] / 4
            return move

        def add_wall(side: int) -> None:
            away, tall = self.between(1, 3) * self.size[0] / 2, self.between(0.2, 1.5)
            foot = self.size[1] / 2 / away
            self.add(lambda x, y: np.minimum((out := side * (x - focus[0] - yaw[0])) * foot - (y - focus[1] - yaw[1] / 4),
                                             y - focus[1] + tall * out), plane(lambda u, v: side * u / away))

        def add_vehicle() -> None:
            centre = focus + self.size * (self.random.uniform(-0.4, 0.4), self.random.uniform(0, 0.12))
            radius = self.between(15, 60)
            nearness = (centre[1] + radius - focus[1]) / (self.size[1] / 2)
            self.add_blob(centre, radius, plane(lambda u, v: nearness + 0 * u, self.random.uniform(-0.3, 2)))

        self.add(lambda x, y: 1 + 0 * x, plane(lambda u, v: np.maximum(v, 0) / (self.size[1] / 2)))
        add_wall(-1)
        add_wall(1)
        for _ in range(self.random.integers(4)):
            add_vehicle()

    def render(self, exposure: float) -> tuple[Array, Array, Array, Array]:
        """`exposure` is the share of the time between the frames for which the shutter is open."""
        frames, truth = np.zeros((2, *self.shape), np.float32), np.zeros((*self.shape, 2), np.float32)
        hidden = np.zeros(self.shape, bool)
        for layer in self.layers:
            there = layer.motion(self.x, self.y)
            dx, dy = there[0] - self.x, there[1] - self.y
            smear = exposure * float(np.percentile(np.hypot(dx, dy)[layer.outline(*there) > 0], 80)
                                     if (layer.outline(*there) > 0).any() else 0)
            count = int(np.clip(smear, 1, 9))
            for frame, (x, y), light in zip(frames, [(self.x, self.y), there], [1, layer.light]):
                moments = [(x + time * dx, y + time * dy) for time in exposure * ((np.arange(count) + 0.5) / count - 0.5)]
                covers = [np.clip(layer.outline(*at) + 0.5, 0, 1) for at in moments]
                frame *= 1 - sum(covers) / count
                frame += light * sum(cover * layer.texture(*at) for cover, at in zip(covers, moments)) / count
            hidden |= layer.outline(self.x + truth[..., 0], self.y + truth[..., 1]) > 0
            inside = layer.outline(*there) > 0
            truth[inside], hidden[inside] = np.dstack([dx, dy])[inside], False
        ends = np.dstack([self.x, self.y]) + truth
        return frames[0], frames[1], truth, hidden | ((ends < -0.5) | (ends > self.size - 0.5)).any(2)

    def photograph(self, reference: Array, current: Array) -> list[Array]:
        """Blur, changing light, noise and compression, each in some of the pairs."""
        if self.random.random() < 0.3:
            shading = 1 + self.random.normal() * 0.04 + self.random.uniform(0, 0.03) * cloud(self.random, self.shape, -1)
            current = current * shading + self.random.normal() * 2
        blur = self.random.choice([0.3, 0.3, 0.6, 1.2])
        noise = self.random.choice([0, 0.7, 1.5, 3, 5], p=[.25, .3, .25, .15, .05])
        frames = [np.clip(np.rint(cv2.GaussianBlur(frame, (0, 0), blur) + self.random.normal(size=self.shape) * noise), 0, 255)
                  .astype(np.uint8) for frame in (reference, current)]
        return through_h264(frames, self.random.integers(18, 29)) if self.random.random() < 0.3 else frames


def through_h264(frames: list[Array], quantiser: int) -> list[Array]:
    ffmpeg = ["ffmpeg", "-v", "error", "-i", "-", "-pix_fmt", "gray"]
    coded = subprocess.check_output([*ffmpeg, "-c:v", "libx264", "-qp", str(quantiser), "-threads", "1", "-f", "h264", "-"],
                                    input=y4m(frames))
    return list(read_y4m(subprocess.check_output([*ffmpeg, "-f", "yuv4mpegpipe", "-"], input=coded)))


def generate_pair(seed: int, kind: str, pictures: list[Array], shape: tuple[int, int] = SHAPE) -> Pair:
    scene = Scene(seed, pictures, shape)
    speed = scene.between(*KINDS[kind])
    if kind == "driving":
        scene.lay_street(speed)
    else:
        scene.lay_objects(speed, 6 * (kind == "thin"))
    reference, current, truth, hidden = scene.render(scene.random.choice([0, 0, 0.2, 0.4]))
    reference, current = scene.photograph(reference, current)
    return Pair(f"{kind} {seed}", kind, reference, current, truth, hidden)


def generate_part(part: str, count: int, videos: list[Path]) -> Iterator[Pair]:
    """The videos go to the two parts in turn, in the order of their names."""
    index = PARTS.index(part)
    pictures = [picture for video in sorted(videos)[index::len(PARTS)] for picture in stills(video)]
    for number in range(count):
        yield generate_pair(1_000_000 * index + number, list(KINDS)[number % len(KINDS)], pictures)
