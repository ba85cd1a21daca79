#!/usr/bin/python3
"""Scores mvec and OpenCV's DIS against true motion, on generated pairs and on real ones."""
import argparse
import itertools
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import mvec
import numpy as np

from generated_pairs import PARTS, generate_part
from pairs import Array, Pair, read_pair
from rig import Rig

BLOCK = 8
COLUMNS = ("best", "accurate", "balanced", "fast", "DIS fast", "DIS medium", "dense best", "dense", "DIS dense")
BANDS = (192, 128, 64, 0)


def spread(pair: Pair, blocks: Array) -> Array:
    """Gives each pixel its block's value."""
    height, width = pair.current.shape
    return blocks.repeat(BLOCK, 0).repeat(BLOCK, 1)[:height, :width]


def medians(flow: Array) -> Array:
    padded = np.pad(flow, [(0, -flow.shape[0] % BLOCK), (0, -flow.shape[1] % BLOCK), (0, 0)], "edge")
    return np.median(padded.reshape(padded.shape[0] // BLOCK, BLOCK, -1, BLOCK, 2), (1, 3))


def score(pair: Pair, socket: Path) -> tuple[list[float], Array, Array]:
    """The mean error for each column. For each band of confidence: its pixels, their summed error, and those over 3 px.
    And the pixels that are marked as occluded, that are hidden, and that are both."""
    with mvec.Context(pair.current.shape[1], pair.current.shape[0], socket=socket) as context:
        context.put(0, pair.current)
        context.put(1, pair.reference)
        fields = [context.search(0, 1, block=BLOCK, preset=preset) for preset in COLUMNS[:4]]
        marked = context.search(0, 1, block=BLOCK, confidence=True, occlusion=True)
        dense = [context.flow(0, 1, preset="best"), context.flow(0, 1)]
    dis = [cv2.DISOpticalFlow_create(preset).calc(pair.current, pair.reference, None)
           for preset in (cv2.DISOPTICAL_FLOW_PRESET_FAST, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)]
    blocks = [np.dstack([field.dx, field.dy]) for field in fields] + [medians(flow) for flow in dis]
    known = np.isfinite(pair.truth).all(2)
    errors = [np.hypot(*np.moveaxis(flow - pair.truth, 2, 0))[known]
              for flow in [*(spread(pair, each) for each in blocks), *dense, dis[1]]]
    confidence, occluded = spread(pair, marked.confidence)[known], spread(pair, marked.occlusion)
    bands = [errors[COLUMNS.index("balanced")][confidence // 64 == low // 64] for low in BANDS]
    marks = [0, 0, 0] if pair.hidden is None else [occluded.sum(), pair.hidden.sum(), (occluded & pair.hidden).sum()]
    return [float(each.mean()) for each in errors], [[band.size, band.sum(), (band > 3).sum()] for band in bands], marks


def print_row(title: str, cells: Iterable[Any], style: str = "11.3f") -> None:
    print(f"{title:28}" + "".join(format(cell, style) for cell in cells), flush=True)


def report(socket: Path, title: str, pairs: Iterable[Pair], each: bool) -> None:
    print_row(f"\n{title}".ljust(29), COLUMNS, ">11")
    groups, results = [], []
    for pair in pairs:
        groups.append(pair.group)
        results.append(score(pair, socket))
        if each:
            print_row(pair.name, results[-1][0])
    errors, bands, marks = (np.array(column) for column in zip(*results))
    ratios = errors / errors[:, [COLUMNS.index("DIS dense" if "dense" in name else "DIS medium") for name in COLUMNS]]
    summaries: dict[str, Callable[[Array], Array]] = {"error": lambda rows: errors[rows].mean(0),
                                                      "against DIS": lambda rows: np.exp(np.log(ratios[rows]).mean(0))}
    for (name, summary), group in itertools.product(summaries.items(), [*dict.fromkeys(groups), "all"]):
        print_row(f"{name}, {group}", summary([group in ("all", own) for own in groups]))
    print_row("the worst against DIS", ratios.max(0))
    print_row("pairs over 1.1 of DIS", (ratios > 1.1).sum(0), "11")
    print_row("confidence", ["of pixels", "mean error", "over 3 px"], ">11")
    for low, (pixels, error, wrong) in zip(BANDS, bands.sum(0)):
        print_row(f"{low} to {low + 63}", [pixels / bands[..., 0].sum(), error / pixels, wrong / pixels])
    occluded, hidden, both = marks.sum(0)
    if hidden:
        print(f"occlusion: {both / occluded:.0%} of the marked pixels are hidden, and {both / hidden:.0%} of the hidden marked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("videos", type=Path, nargs="*", help="whose frames the generated pairs are made from")
    parser.add_argument("--part", choices=PARTS, default="tuning", help="never tune on the held-out part (tuning)")
    parser.add_argument("--count", type=int, default=180, help="of generated pairs (180)")
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="also score the pairs in it")
    options = parser.parse_intermixed_args()
    real = sorted(options.real.glob("*.y4m")) if options.real else []
    if options.real and not real:
        parser.error(f"{options.real}: there are no .y4m files in it")
    with tempfile.TemporaryDirectory() as folder, \
            (rig := Rig(options.build.resolve(), Path(folder), Path(), "auto")).daemon([]):
        if real:
            report(rig.socket, "Real pairs", map(read_pair, real), True)
        if options.count:
            report(rig.socket, f"Generated, {options.part}", generate_part(options.part, options.count, options.videos), False)


if __name__ == "__main__":
    main()
