"""Damage is marked, and alike with any number of decoder threads."""
import os
import random
from pathlib import Path

import pytest

import scenes
from programs import ffmpeg, records, run

ENCODINGS = {
    "a.h264": ("-c:v", "libx264", "-bf", "3"),
    "a.ts": ("-c:v", "libx264", "-bf", "3", "-x264-params", "slices=3:open-gop=1"),
    "a.avi": ("-c:v", "mpeg4", "-bf", "2"),
    "a.mp4": ("-c:v", "libaom-av1", "-cpu-used", "8", "-crf", "55", "-movflags", "faststart"),
}


def marks(name, threads):
    done = run("mvec", "estimate", "--json", "--backend=cpu", f"--decoder-threads={threads}", name)
    return done.returncode, [field["suspect"] for field in records(done.stdout)]


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_marks_do_not_depend_on_the_threads(name):
    frames = scenes.with_noise(scenes.panning(96, 64, 60, 1, 0), 4)
    ffmpeg("-i", "-", "-pix_fmt", "yuv420p", "-g", "12", *ENCODINGS[name], name, input=scenes.y4m(frames))
    whole, marked = Path(name).read_bytes(), 0
    assert marks(name, 4) == (0, [False] * 59)
    for seed in range(5):
        chance, data = random.Random(seed), bytearray(whole)
        at = chance.randrange(len(data) // 5, len(data) - 200)
        data[at:at + 200] = chance.randbytes(200)
        Path(name).write_bytes(data)
        os.utime(name, (0, 0))
        alone = marks(name, 1)
        assert marks(name, 3) == marks(name, 16) == alone
        assert alone[0] or len(alone[1]) == 59 or any(alone[1]), "frames were lost with no sign"
        marked += any(alone[1])
    assert marked
