"""What a security camera sees: a still picture, under all that should raise no alarm and some things that should.

Each scene takes a background, and yields its frames as floats."""
import itertools
import subprocess
from pathlib import Path

import numpy as np

import scenes
from programs import ffmpeg, needs

RATE, COUNT = 25, 150
# The first frames of new shots in the corpus's bikes_cuts_h264.mp4. They are model-labelled.
BIKES_CUTS = [30, 76, 137, 187, 242]


def background(width=640, height=360, seed=1):
    """A bare sky, houses with windows, and rough ground."""
    random = np.random.default_rng(seed)
    picture = 0.7 * scenes.texture(width, height, seed) + 20
    horizon = 2 * height // 5
    picture[:horizon] = np.linspace(205, 185, horizon)[:, None]
    unit = height // 30
    for left in range(unit, width - 9 * unit, 13 * unit):
        top = horizon - unit * random.integers(3, 9)
        picture[top:horizon + 2 * unit, left:left + 9 * unit] = random.integers(90, 160)
        for y in range(top + unit, horizon, 3 * unit):
            for x in range(left + unit, left + 8 * unit, 2 * unit):
                picture[y:y + 3 * unit // 2, x:x + unit] = random.integers(30, 70)
    return picture + (scenes.texture(width, height, seed + 1) - 128) / 30


def first_frame(clip, width, height):
    pixels = ffmpeg("-i", clip, "-frames:v", "1", "-s", f"{width}x{height}", "-pix_fmt", "gray", "-f", "rawvideo", "-")
    return np.frombuffer(pixels, np.uint8).reshape(height, width).astype(float)


def sample(picture, x, y):
    """Bilinear, with the edges repeated."""
    height, width = picture.shape
    x, y = np.clip(x, 0, width - 1.001), np.clip(y, 0, height - 1.001)
    left, top = x.astype(int), y.astype(int)
    x, y, flat, at = x - left, y - top, picture.ravel(), top * width + left
    return (flat[at] * (1 - x) + flat[at + 1] * x) * (1 - y) + (flat[at + width] * (1 - x) + flat[at + width + 1] * x) * y


def viewed(picture, dx=0, dy=0, scale=1, degrees=0, shape=None):
    """The frame whose `camera` to the picture is that."""
    height, width = shape or picture.shape
    y, x = np.ogrid[:height, :width]
    place = (x - (width - 1) / 2 + 1j * (y - (height - 1) / 2)) * scale * np.exp(1j * np.radians(degrees))
    return sample(picture, place.real + dx + (picture.shape[1] - 1) / 2, place.imag + dy + (picture.shape[0] - 1) / 2)


def pasted(picture, thing, x, y):
    """With the thing's corner at whole pixels, which may be outside."""
    frame = picture.copy()
    target = frame[max(y, 0):max(y + thing.shape[0], 0), max(x, 0):max(x + thing.shape[1], 0)]
    target[:] = thing[max(-y, 0):, max(-x, 0):][:target.shape[0], :target.shape[1]]
    return frame


def blotches(shape, size, seed):
    """From 0 to 1, and alike over about that many pixels."""
    y, x = np.ogrid[:shape[0], :shape[1]]
    return sample(np.random.default_rng(seed).random((shape[0] // size + 2, shape[1] // size + 2)), x / size + 0 * y,
                  y / size + 0 * x)


def light_switch(picture):
    """A lamp lights one side more, and throws a hard shadow."""
    y, x = np.ogrid[:picture.shape[0], :picture.shape[1]]
    lamp = (1.25 - 0.6 * x / picture.shape[1]) * np.where(abs(x - 1.5 * y - 60) < 40, 0.5, 1)
    return (picture * (lamp if 40 <= i < 100 else 0.15) for i in range(COUNT))


def infrared(picture):
    """Materials change their brightness unevenly, the middle is lit, the focus softens, and the exposure settles."""
    y, x = np.ogrid[-1:1:picture.shape[0] * 1j, -1:1:picture.shape[1] * 1j]
    night = np.interp(viewed(picture, 0.5, 0.5, 1.002), [0, 60, 110, 160, 255], [20, 70, 190, 130, 60])
    night *= (1.1 - 0.35 * (x * x + y * y)) * (0.7 + 0.6 * blotches(picture.shape, 50, 2))
    return (0.35 * picture if i < 60 else night * (1 + 0.8 * 0.7 ** (i - 60)) for i in range(COUNT))


def exposure(picture):
    return (picture * (0.4 + i / COUNT) for i in range(COUNT))


def flicker(picture):
    """The whole picture pulses, and a rolling shutter makes bands creep down it."""
    y = np.arange(picture.shape[0])[:, None]
    return (picture * (0.85 + 0.08 * np.sin(2.5 * i) + 0.12 * np.sin((y - 3 * i) / 14)) for i in range(COUNT))


def night_noise(picture):
    random = np.random.default_rng(3)
    for i in range(COUNT):
        yield 0.25 * picture + random.normal(0, 8, picture.shape) + 10 * (blotches(picture.shape, 3, i) - 0.5)


def rain(picture, slowest=0.04, fastest=0.12, spacing=600):
    """Streaks that really fall, and are seen in frame after frame. The nearer are faster, longer and brighter."""
    random = np.random.default_rng(4)
    height, width = picture.shape
    count = width * height // spacing
    x, y, speed = random.random(count) * width, random.random(count) * height, random.uniform(slowest, fastest, count) * height
    along = np.linspace(0, 0.6, height // 12)[:, None]
    for i in range(COUNT):
        veil = np.zeros_like(picture)
        fallen = speed * (i + along)
        veil[((y + fallen) % height).astype(int), ((x + 0.15 * fallen) % width).astype(int)] = 4 * speed / height
        yield picture + veil * (245 - picture)


def steady_rain(picture):
    return rain(picture, 0.1, 0.1, 2000)


def leaves(picture, reach=4):
    """A tree fills a third of the picture. Its boughs swing by up to `reach` pixels each way, and its leaves flutter."""
    height, width = picture.shape
    shape = (2 * height // 3, width // 2)
    foliage = 30 + 130 * blotches(shape, 5, 5) * blotches(shape, 23, 6) ** 0.5
    y, x = np.ogrid[:shape[0], :shape[1]]
    phase, pace, flutter = 9 * blotches(shape, 90, 7), 0.12 + 0.02 * blotches(shape, 150, 8), 20 * blotches(shape, 12, 9)
    for i in range(COUNT):
        swing = (reach - 0.5) * np.sin(pace * i + phase) + 0.5 * np.sin(0.9 * i + flutter)
        yield pasted(picture, sample(foliage, x + swing, y + 0.3 * reach * np.sin(1.4 * pace * i - phase)), width // 16, 0)


def water(picture):
    """Ripples bend what a pond reflects, and glints come and go on it."""
    height, width = picture.shape
    y, x = np.ogrid[:height // 2, :width]
    mirrored = 0.6 * picture[height // 2 - 1::-1] + 20
    phase = 12 * blotches(mirrored.shape, 60, 3)
    for i in range(COUNT):
        ripple = np.sin(y / 3 + phase - 0.3 * i) + np.sin(x / 17 + y / 5 - phase + 0.22 * i)
        glints = 90 * np.maximum(0, ripple - 1.3) * blotches(mirrored.shape, 9, i // 4)
        yield pasted(picture, sample(mirrored, x + 2.5 * ripple, y + 1.5 * ripple) + 8 * ripple + glints, 0, height // 2)


def flag(picture):
    """Folds run from the pole to the free end, which flaps the most."""
    y, x = np.ogrid[:picture.shape[0], :picture.shape[1]]
    for i in range(COUNT):
        along = (x - 200) / (120 + 5 * np.sin(0.21 * i))
        fold = 9 * along - 0.55 * i + 1.5 * np.sin(0.13 * i) + y / 50
        down = y - 40 - 10 * along * np.sin(fold) - 6 * along * np.sin(0.09 * i)
        cloth = np.where(down % 24 < 12, 220, 80) * (0.8 + 0.2 * np.cos(fold))
        yield np.where((along >= 0) & (along < 1) & (down >= 0) & (down < 72), cloth, picture)


def still(picture):
    return (picture for _ in range(COUNT))


def shaken(frames):
    for i, frame in enumerate(frames):
        jolt = frame.shape[1] / 320
        yield viewed(frame, jolt * (2 * np.sin(0.9 * i) + np.sin(0.23 * i)), jolt * 1.5 * np.sin(1.3 * i + 1), 1.03,
                     0.3 * np.sin(0.7 * i))


def shake(picture):
    return shaken(still(picture))


def captioned_shake(picture):
    """In a dim picture, a burnt-in caption has much of the detail."""
    caption = 20 + 220 * (blotches((24, picture.shape[1] // 3), 2, 1) > 0.5)
    return (pasted(0.3 * frame, caption, 12, 10) for frame in shake(picture))


def crossing(picture, size=(32, 32), start=(0.3, 0.6), velocity=(1, 0), first=25, last=75, count=COUNT, seed=11,
             grain=1.2):
    """A thing of that width and height, white if it has no grain, moves only from frame `first` to `last`."""
    thing = grain * (scenes.texture(*size, seed) - 128) + (134 if grain else 235)
    for i in range(count):
        moved = np.clip(i, first, last) - first
        yield pasted(picture, thing, round(start[0] * picture.shape[1] + velocity[0] * moved),
                     round(start[1] * picture.shape[0] + velocity[1] * moved))


# For each frame: dx, dy, scale and degrees.
MOVES = {"pan": (3.4, -1.3, 1, 0), "creep": (0.4, 0.1, 1, 0), "drift": (-0.2, 0.2, 1, 0), "fast pan": (-23.7, 0, 1, 0),
         "zoom": (0, 0, 0.985, 0), "roll": (0, 0, 1, 0.8), "all at once": (-2.6, 1.8, 1.01, -0.5)}


def filmed_with(move, picture, count, intruder, shape=(360, 480)):
    """The intruder fills 30% of the frame."""
    dx, dy, scale, degrees = move
    place, turn, thing = 0j, 1, scenes.texture(shape[1] // 2, shape[0] * 3 // 5, 7)
    for i in range(count):
        frame = viewed(picture, place.real, place.imag, abs(turn), np.degrees(np.angle(turn)), shape)
        yield pasted(frame, thing, shape[1] // 4 + 5 * i, shape[0] // 3 - 2 * i) if intruder else frame
        place, turn = place + turn * complex(dx, dy), turn * scale * np.exp(1j * np.radians(degrees))


def street(moments=range(40)):
    """A van drives past a tree in the wind, and a ball flies the other way."""
    picture = background(896, 448)
    y, x = np.ogrid[:448, :896]
    picture[207:] = 0.3 * picture[207:] + 90
    picture[240:350] = 0.5 * picture[240:350] + 10
    picture[293:297] = np.where(x % 80 < 45, 215, picture[293:297])
    picture[230:350, 115:135] = 40
    foliage = 25 + 150 * blotches(picture.shape, 4, 5) * blotches(picture.shape, 19, 6)
    crown = np.hypot(x - 125, (y - 185) * 1.15) < 80 + 25 * blotches(picture.shape, 12, 4)
    grain = scenes.texture(896, 448, 3) - 128
    for i in moments:
        swing = 3.5 * np.sin(0.2 * i + 7 * blotches(picture.shape, 70, 7))
        frame, along = np.where(crown, sample(foliage, x + swing, y + 0 * x), picture), x - 300 - 6 * i
        body = (along >= 0) & (y >= 248) & (y < 318) & (along < np.minimum(190, 150 + y - 248))
        frame = np.where(body, np.where((along > 125) & (y > 255) & (y < 280), 60, 205) + np.roll(grain, 6 * i, 1) / 3, frame)
        for wheel in 40, 150:
            frame = np.select([np.hypot(along - wheel, y - 318) < radius for radius in (7, 17)], [170, 20], frame)
        ball = np.hypot(x - 860 + 4 * i, y - 60 - 2.5 * i) < 24
        yield np.where(ball, 110 + 1.3 * np.roll(grain, (int(2.5 * i), -4 * i), (0, 1)), frame)


def frozen(clip, seconds, then, path, before=0):
    """So many seconds of a real clip, with its first and last frames held."""
    ffmpeg("-i", clip, "-an", "-vf", f"trim=end={seconds},tpad=start_mode=clone:start_duration={before}:stop_mode=clone:"
           f"stop_duration={then}", "-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "veryfast", "-bf", "0", path)
    return str(Path(path).resolve())


def repeated(clip, path="repeated.mp4", rate=30, quality=28, keyframes=7):
    """The clip at a higher rate. The encoder refines the repeats, and makes keyframes of some."""
    ffmpeg("-i", clip, "-an", "-vf", f"fps={rate}", "-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "veryfast",
           "-threads", "1", "-crf", str(quality), "-bf", "0", "-g", str(keyframes), path)
    return str(Path(path).resolve())


def film(path, frames, keyframes=50, squeeze=1, noise=2, lead=0, rate=RATE):
    """H.264 as a camera makes it: with sensor noise, no B-frames, and 2.5 Mbit/s at 720p, or that over `squeeze`.

    The first frame is held for `lead` more."""
    needs("ffmpeg")
    random, encoder = np.random.default_rng(1), None
    frames = iter(frames)
    for frame in itertools.chain([next(frames)] * (lead + 1), frames):
        if not encoder:
            height, width = frame.shape
            grain = random.normal(0, noise, 2 * frame.size)
            bits = int(2.5e6 * (frame.size / 921600) ** 0.75 * rate / RATE / squeeze)
            encoder = subprocess.Popen(
                ["ffmpeg", "-v", "error", "-y", "-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{width}x{height}", "-r", str(rate),
                 "-i", "-", "-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "veryfast", "-threads", "1", "-bf", "0",
                 "-b:v", str(bits), "-x264-params", f"keyint={keyframes}:scenecut=0:aud=1", path], stdin=subprocess.PIPE)
        encoder.stdin.write(scenes.to_bytes(frame + grain[random.integers(frame.size):][:frame.size].reshape(frame.shape)))
    encoder.stdin.close()
    assert encoder.wait() == 0
    return str(Path(path).resolve())


def keyframe_pulse(path, picture, lead=0):
    return film(path, still(picture), keyframes=12, squeeze=10, noise=5, lead=lead)


def lost_packets(path, picture, lead=0):
    """Of MPEG-TS over UDP, one datagram in fifty."""
    whole = Path(film(path, still(picture), noise=4, lead=lead)).read_bytes()
    random = np.random.default_rng(5)
    datagrams = [whole[at:at + 7 * 188] for at in range(0, len(whole), 7 * 188)]
    Path(path).write_bytes(b"".join(each for i, each in enumerate(datagrams) if i < len(datagrams) // 10
                                    or i > len(datagrams) - 20 or random.random() > 0.02))
    return str(Path(path).resolve())


# Each writes a file named *.ts, in which nothing goes anywhere.
HARMLESS = {scene.__name__: lambda path, picture, lead=0, scene=scene: film(path, scene(picture), lead=lead)
            for scene in (light_switch, infrared, exposure, flicker, night_noise, rain, steady_rain, leaves, shake,
                          captioned_shake)}
HARMLESS |= {"keyframe_pulse": keyframe_pulse, "lost_packets": lost_packets}
