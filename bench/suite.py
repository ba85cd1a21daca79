#!/usr/bin/python3
"""Measures what this machine can do, each figure beside its baseline. Run it on an idle machine."""
import argparse
import dataclasses
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import capacity
import changes
import delivery
import encoders
import isolation
import searches
from rig import FPS, Rig, Row

PARTS = ("search", "study", "cpu", "throughput", "cameras", "changes", "contexts", "filter", "subscribers", "json",
         "recovery", "loop")
GPU_PARTS = ("search", "study")


def make_clip(recording: Path | None, clip: Path) -> None:
    """A camera's kind of H.264: no B-frames, 2.5 Mbit/s, a keyframe every 50."""
    generate = ["-f", "lavfi", "-i", f"testsrc2=s=1280x720:r={FPS}:d=5,noise=alls=6:allf=t", "-c:v", "libx264", "-preset",
                "veryfast", "-b:v", "2500k", "-bf", "0", "-g", "50"]
    source = ["-i", f"file:{recording}", "-c:v", "copy", "-frames:v", "1000"] if recording else generate
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *source, "-f", "h264", clip], check=True)


def show(row: Row) -> None:
    value = f"{row.value:,.0f}" if row.value >= 100 else f"{row.value:.3g}"
    print(f"{row.name:<58} {value:>9} {row.unit:<11} {row.beside}".rstrip(), flush=True)


def run(options: argparse.Namespace, folder: Path) -> None:
    rig = Rig(options.build.resolve(), folder, folder / "clip.h264", options.backend, options.fps)
    device, _ = searches.measure(rig, options.backend, [])
    rig.backend = device["backend"]
    make_clip(options.clip, rig.clip)
    parts: dict[str, Callable[[Rig], Iterator[Row]]] = {
        "search": searches.on_gpu, "study": searches.study, "cpu": searches.on_one_core, "throughput": capacity.throughput,
        "cameras": lambda rig: capacity.cameras(rig, options.cameras, options.seconds),
        "changes": lambda rig: changes.measure(rig, options.cameras),
        "contexts": encoders.contexts, "subscribers": delivery.fan_out, "json": delivery.printing,
        "filter": encoders.filtering, "recovery": isolation.recovery, "loop": isolation.busy_loop,
    }
    print(json.dumps(device) if options.json else device["device"], flush=True)
    for part in options.only:
        if part in GPU_PARTS and rig.backend != "cuda":
            print(f"{part}: skipped, as it needs a GPU", file=sys.stderr)
            continue
        for row in parts[part](rig):
            if options.json:
                print(json.dumps({"part": part, **dataclasses.asdict(row)}), flush=True)
            else:
                show(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each figure")
    parser.add_argument("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    parser.add_argument("--clip", type=Path, help="an H.264 recording to play, in place of generated 720p")
    parser.add_argument("--fps", type=int, default=FPS, help=f"the cameras' frames a second ({FPS})")
    parser.add_argument("--cameras", type=int, help="try this many, and do not look for the most")
    parser.add_argument("--seconds", type=float, default=60, help="how long cameras must be held (60)")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder:
        try:
            run(options, Path(folder))
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
