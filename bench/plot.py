#!/usr/bin/python3
"""Draws the full search's share of the ceiling at each range.

Usage: suite.py BUILD_DIRECTORY --json --only search | plot.py OUTPUT.svg
"""
import json
import re
import sys

import matplotlib.pyplot as plt


def main(output: str) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
    for row in map(json.loads, sys.stdin):
        if sweep := re.search(r"block=(\d+), the worst range", row.get("name", "")):
            ranges = [int(reach) for reach in row["detail"]]
            whole, kernel = ([100 * each[key] for each in row["detail"].values()] for key in ("share", "kernel_share"))
            blocks = f"{sweep[1]}×{sweep[1]}"
            line, = axes.plot(ranges, whole, label=f"{blocks}, fields on the host")
            axes.plot(ranges, kernel, "--", color=line.get_color(), label=f"{blocks}, the kernel alone")
    if not axes.lines:
        sys.exit("plot: the input has no sweep of ranges; that needs a GPU")
    axes.set(xlabel="range, in pixels", ylabel="% of the ceiling", ylim=(0, 100), xticks=range(8, 65, 8))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
