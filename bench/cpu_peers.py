#!/usr/bin/python3
"""Times the pyramid and mvec.flow() beside OpenCV's DIS, at 720p on one core.

Usage: cpu_peers.py BUILD_DIRECTORY [VIDEO ...]
It is timed on the start of each video, and on a generated scene.
"""
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

import cv2
import mvec
import numpy as np

from generated_pairs import generate_pair
from pairs import Array, y4m

FRAMES, REPEATS = 42, 5
PRESETS = ("accurate", "balanced", "fast")
SHAPE = (720, 1280)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return 1000 * (time.monotonic() - start)


def ffmpeg(*arguments: str) -> bytes:
    return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", *arguments, "-"])


def compare_pyramid(build: str, name: str, frames: Array) -> None:
    """Neither side's start-up counts. Ours includes reading the frames; DIS has them in memory, and its flow is dense."""
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    with tempfile.TemporaryDirectory() as folder:
        whole, start = Path(folder, "whole.y4m"), Path(folder, "start.y4m")
        whole.write_bytes(y4m(frames))
        start.write_bytes(y4m(frames[:2]))

        def ours(preset: str, video: str) -> Callable[[], object]:
            command = [f"{build}/mvec", "estimate", "--backend", "cpu", "--block", "8", "--preset", preset, video]
            return lambda: subprocess.check_output(command)

        runs = [ours(preset, str(video)) for preset in PRESETS for video in (whole, start)]
        runs.append(lambda: [dis.calc(new, old, None).shape for old, new in zip(frames[1:], frames[2:])])
        best = np.min([[milliseconds(run) for run in runs] for _ in range(REPEATS)], 0) / (len(frames) - 2)
    times = zip([*PRESETS, "DIS fast"], [*(best[:-1:2] - best[1::2]), best[-1]])
    print(f"pyramid, 8x8, {name}: " + "; ".join(f"{title} {ms:.1f} ms" for title, ms in times))


def compare_flow(name: str, frames: Array) -> None:
    """The private daemon inherits this program's one core."""
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    ours, theirs = np.median([[milliseconds(lambda: mvec.flow(old, new)), milliseconds(lambda: dis.calc(old, new, None))]
                              for old, new in zip(frames, frames[1:10])], 0)
    print(f"dense, {name}: mvec.flow {ours:.0f} ms; DIS medium {theirs:.0f} ms", flush=True)


def main(build: str, *videos: str) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    os.environ.update(MVECD=f"{build}/mvecd", MVEC_SOCKET="")
    pair = generate_pair(1, "quick", [], SHAPE)
    compare_pyramid(build, "generated", [pair.reference, pair.current] * (FRAMES // 2))
    for video in videos:
        raw = ffmpeg("-i", video, "-frames:v", str(FRAMES), "-s", "1280x720", "-pix_fmt", "gray", "-f", "rawvideo")
        frames = np.frombuffer(raw, np.uint8).reshape(-1, *SHAPE)
        compare_pyramid(build, Path(video).name, frames)
        compare_flow(Path(video).name, frames)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
