"""What the test cameras show: a pan that repeats without a seam, as a list of compressed frames."""
import functools
import statistics
import tempfile
from pathlib import Path

import numpy as np

import scenes
from programs import ffmpeg

STEP, COUNT = 2, 64
ENCODERS = {
    "h264": ("-c:v", "libx264", "-qp", "20", "-bf", "0", "-x264-params", "aud=1:keyint={gop}:scenecut=0"),
    "hevc": ("-c:v", "libx265", "-x265-params",
             "qp=20:bframes=0:aud=1:repeat-headers=1:keyint={gop}:scenecut=0:open-gop=0:log-level=error"),
    "mjpeg": ("-c:v", "mjpeg", "-q:v", "3", "-huffman", "default", "-force_duplicated_matrix", "1", "-pix_fmt", "yuvj420p"),
    "mpeg4": ("-c:v", "mpeg4", "-q:v", "3", "-g", "{gop}", "-sc_threshold", "1000000000"),
    "vp8": ("-c:v", "libvpx", "-b:v", "1M", "-g", "{gop}", "-deadline", "realtime"),
    "vp9": ("-c:v", "libvpx-vp9", "-b:v", "1M", "-g", "{gop}", "-deadline", "realtime", "-lag-in-frames", "0"),
}


@functools.cache
def pan(codec="h264", size=(128, 96), gop=8, options=()):
    width, height = size
    tile = scenes.texture(STEP * COUNT, height)
    frames = [tile[:, (np.arange(width) + STEP * i) % tile.shape[1]] for i in range(COUNT)]
    encoder = [word.format(gop=gop) for word in ENCODERS[codec]]
    with tempfile.TemporaryDirectory() as folder:
        ffmpeg("-i", "-", "-pix_fmt", "yuv420p", *encoder, *options, "-f", "image2", f"{folder}/%03d", input=scenes.y4m(frames))
        return [path.read_bytes() for path in sorted(Path(folder).iterdir())]


def open_gop(b_frames, gop=8):
    """Options for HEVC whose keyframes, after the first, are CRA pictures."""
    return "-x265-params", f"qp=20:bframes={b_frames}:aud=1:repeat-headers=1:keyint={gop}:scenecut=0:open-gop=1:log-level=error"


def remux(frames, codec, container, *options, rate=25):
    return ffmpeg("-r", str(rate), "-f", codec, "-i", "-", "-c", "copy", *options, "-f", container, "-", input=b"".join(frames))


def is_right(field):
    """Whether it shows the pan between the two frames that it names."""
    period = STEP * COUNT
    return ((statistics.median_low(field["dx"]) - STEP * (field["frame"] - field["ref"])) % period == 0
            and statistics.median_low(field["dy"]) == 0)


def assert_suspect_only(fields, damaged):
    assert [field["suspect"] for field in fields] == [field["frame"] in damaged or field["ref"] in damaged for field in fields]


def assert_sound(fields):
    assert [(field["frame"], is_right(field), field["suspect"]) for field in fields] == [
        (frame, True, False) for frame in sorted({field["frame"] for field in fields})]
