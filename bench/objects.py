#!/usr/bin/python3
"""Scores objects, counts and a tree in wind on real footage, beside OpenCV's MOG2, and times the analysis."""
import argparse
import contextlib
import itertools
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import tracking  # noqa: E402
from programs import BUILD, estimate, ffmpeg, mvec  # noqa: E402

Tracks = dict[int, dict[int, Any]]
AS_CAMERA = "-an", "-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "veryfast", "-threads", "1", "-bf", "0", "-g", "25"
VTEST, HIGHWAY, CARS = "vtest_576p_msmpeg4.avi", "highway_cctv_240p_mpeg4.avi", "cars_432p_h264.mp4"


def mog2(clip: Path | str) -> Tracks:
    """With its defaults. Shadows and specks are removed. A box takes the id of one that it overlaps in the last ten frames."""
    video, model, new_ids = cv2.VideoCapture(str(clip)), cv2.createBackgroundSubtractorMOG2(), itertools.count(1)
    tracks: Tracks = {}
    while (picture := video.read()[1]) is not None:
        mask = (model.apply(picture) == 255).astype(np.uint8)
        for operation, shape in (cv2.MORPH_OPEN, (3, 3)), (cv2.MORPH_CLOSE, (9, 5)):
            mask = cv2.morphologyEx(mask, operation, np.ones(shape))
        boxes = dict(enumerate(row[:4] for row in cv2.connectedComponentsWithStats(mask)[2][1:] if row[4] >= 300))
        frame = len(tracks)
        recent = {number: box for earlier in range(max(0, frame - 10), frame) for number, box in tracks[earlier].items()}
        known = dict(tracking.best_pairs(tracking.overlapping(boxes, recent, 0.1)))
        tracks[frame] = {known.get(place) or next(new_ids): box for place, box in boxes.items()}
    return tracks


def score_people(corpus: Path) -> None:
    truth, clip = tracking.vtest_truth(corpus), corpus / "clips" / VTEST
    print("| People in vtest | F1 | IDF1 |\n|---|---|---|")
    for name, found in [("mvecd", tracking.tracks_of(estimate("--objects", "--count=300", clip))),
                        ("mvecd, block=16", tracking.tracks_of(estimate("--objects", "--block=16", "--count=300", clip))),
                        ("MOG2", mog2(clip))]:
        print("| {} | {:.2f} | {:.2f} |".format(name, *tracking.score(truth, found)))
    scores = []
    for x, y in [(shift, 3 * shift % 8) for shift in range(1, 8)]:
        ffmpeg("-i", clip, "-frames:v", "300", "-vf", f"format=gray,crop=760:568:{x}:{y}", *AS_CAMERA, "shifted.mp4")
        shifted = {frame: {person: (box[0] - x, box[1] - y, *box[2:]) for person, box in boxes.items()}
                   for frame, boxes in truth.items()}
        scores.append(tracking.score(shifted, tracking.tracks_of(estimate("--objects", "shifted.mp4"))))
    print("| mvecd, shifted and compressed again |", *(f"{min(each):.2f} to {max(each):.2f} |" for each in zip(*scores)))


def count_crossings(corpus: Path) -> None:
    print("\n| Clip | Line | True: left, right | mvecd |\n|---|---|---|---|")
    for name, line, frames, wanted in tracking.COUNTS:
        print(f"| {name} | {line} | {wanted} |",
              tracking.count(estimate("--events", f"--line=a={line}", corpus / "clips" / name), frames), "|")


def watch_tree(corpus: Path) -> None:
    print("\n| The tree | mvecd's events, in frames | Frames from 40 to 240 in which MOG2 has an object |\n|---|---|---|")
    for size in "160x120", "320x240", "640x480", "1280x960":
        ffmpeg("-i", corpus / "events/waving_trees.mp4", "-s", size, *AS_CAMERA, "tree.mp4")
        theirs = mog2("tree.mp4")
        alarms = sum(bool(theirs[frame]) for frame in range(40, 240))
        print(f"| {size} | {tracking.spans(estimate('--events', 'tree.mp4'))} | {alarms} |")


def cpu_seconds(*arguments: str | Path) -> float:
    """The least of three runs."""
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        mvec("estimate", "--events", *arguments)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(3))


def measure_cost(corpus: Path) -> None:
    print("\n| Clip | Analysis, ms: median, p95 | CPU time with objects, as a share of that without |\n|---|---|---|")
    for name, size in itertools.product((CARS, VTEST, HIGHWAY), ("1280x720", "640x360")):
        ffmpeg("-r", "25", "-i", corpus / "clips" / name, "-frames:v", "300", "-s", size, *AS_CAMERA, "timed.mp4")
        times = json.loads(subprocess.check_output([BUILD / "bench/scene", "timed.mp4"]))
        print(f"| {name} at {size} | {times['median_ms']:.2f}, {times['p95_ms']:.2f} |",
              f"{cpu_seconds('--objects', 'timed.mp4') / cpu_seconds('timed.mp4'):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the tests' real clips, with the folder events/")
    corpus = parser.parse_args().corpus.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in score_people, count_crossings, watch_tree, measure_cost:
            part(corpus)


if __name__ == "__main__":
    main()
