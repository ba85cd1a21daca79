#!/usr/bin/python3
"""Scores mvec and OpenCV's DIS against true motion, with one vector for each 8x8 block.

Usage: accuracy.py BUILD_DIRECTORY [FOLDER_OF_PAIRS]
"""
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable

import cv2
import numpy as np

from pairs import Array, Pair, generated_pairs, read_pair, y4m

BLOCK = 8


def estimate(build: str, pair: Pair, *options: str) -> dict[str, Any]:
    command = [f"{build}/mvec", "estimate", "--json", "--block", str(BLOCK), *options, "-"]
    return dict(json.loads(subprocess.check_output(command, input=y4m([pair.reference, pair.current]))))


def plane(record: dict[str, Any], *keys: str) -> Array:
    return np.stack([record[key] for key in keys], -1).reshape(record["rows"], record["cols"], -1)


def medians(flow: Array) -> Array:
    padded = np.pad(flow, [(0, -flow.shape[0] % BLOCK), (0, -flow.shape[1] % BLOCK), (0, 0)], "edge")
    return np.median(padded.reshape(padded.shape[0] // BLOCK, BLOCK, -1, BLOCK, 2), (1, 3))


def dis(pair: Pair, preset: int) -> Array:
    return medians(cv2.DISOpticalFlow_create(preset).calc(pair.current, pair.reference, None))


def where_known(pair: Pair, blocks: Array) -> Array:
    """Gives each pixel that has a truth its block's value."""
    height, width = pair.current.shape
    return blocks.repeat(BLOCK, 0).repeat(BLOCK, 1)[:height, :width][np.isfinite(pair.truth).all(2)]


def errors(pair: Pair, vectors: Array) -> Array:
    return np.linalg.norm(where_known(pair, vectors) - pair.truth[np.isfinite(pair.truth).all(2)], axis=1)


def print_row(title: str, cells: list[Any], style: str = ">11") -> None:
    print(f"{title:20}" + "".join(format(cell, style) for cell in cells))


def print_errors(build: str, pairs: list[Pair]) -> None:
    def ours(*options: str) -> Callable[[Pair], Array]:
        return lambda pair: plane(estimate(build, pair, *options), "dx", "dy")

    estimators: dict[str, Callable[[Pair], Array]] = {
        **{preset: ours("--preset", preset) for preset in ("accurate", "balanced", "fast")},
        "full": ours("--method", "full"),
        "DIS medium": lambda pair: dis(pair, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        "DIS fast": lambda pair: dis(pair, cv2.DISOPTICAL_FLOW_PRESET_FAST),
        "zero": lambda pair: medians(np.zeros_like(pair.truth)),
    }
    print_row("End-point error", list(estimators))
    groups: dict[str, list[list[float]]] = {}
    for pair in pairs:
        scores = [errors(pair, estimator(pair)).mean() for estimator in estimators.values()]
        groups.setdefault(pair.group, []).append(scores)
        print_row(pair.name, scores, "11.3f")
    for group, rows in groups.items():
        print_row(f"mean of {group}", np.mean(rows, 0), "11.3f")


def print_confidence(build: str, pairs: list[Pair]) -> None:
    rated: dict[str, list[Array]] = {}
    for pair in pairs:
        record = estimate(build, pair, "--confidence")
        confidence = where_known(pair, plane(record, "confidence"))[:, 0]
        rated.setdefault(pair.group, []).append([confidence, errors(pair, plane(record, "dx", "dy"))])
    for group, parts in rated.items():
        confidence, error = np.concatenate(parts, 1)
        print_row(f"\nConfidence, {group}".ljust(23), ["of pixels", "mean error", "over 3 px"])
        for low in 192, 128, 64, 0:
            band = error[(low <= confidence) & (confidence < low + 64)]
            print_row(f"{low} to {low + 63}".ljust(22),
                      [f"{band.size / error.size:.1%}", f"{band.mean():.2f}", f"{(band > 3).mean():.1%}"])


def main(build: str, folder: str = "") -> None:
    videos = sorted(Path(folder).glob("*.y4m")) if folder else []
    if folder and not videos:
        sys.exit(f"{folder}: there are no .y4m files in it")
    pairs = [read_pair(video) for video in videos] + generated_pairs()
    print_errors(build, pairs)
    print_confidence(build, pairs)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
