#!/usr/bin/python3
"""What mvec-x265 gains or loses against the x265 command at the same preset, in bits and in CPU time."""
import argparse
import itertools
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rig import Program, Rig

QUALITIES = (22, 27, 32, 37)
WAYS = {"defaults": (), "unfiltered": ("--no-filter",), "none": ("--vectors", "none"), "zero": ("--vectors", "zero"),
        "random": ("--vectors", "random")}
# Stock x265 also leaves out its 2 KB of text, which would count against it on a short clip.
STOCK = ("x265", "--log-level", "error", "--no-progress", "--no-info")
FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")
FRAME_MARK = b"FRAME\n"
SHAKE = "format=yuv444p,crop=512:384:'128+45*sin(n*1.3)+30*sin(n*0.37)':'96+25*sin(n*1.9+1)':exact=1,"


@dataclass
class Point:
    size: int
    psnr: float
    seconds: float


def luma_psnr(stream: str, source: Path) -> float:
    """The mean over frames, of what FFmpeg decodes. A perfect frame counts as 60 dB."""
    with source.open("rb") as file:
        header = file.readline()
    width, height = (int(word[1:]) for word in header.split()[1:3])
    pixels, psnrs = width * height, []
    frames = np.memmap(source, np.uint8, "r", len(header)).reshape(-1, len(FRAME_MARK) + pixels * 3 // 2)[:, len(FRAME_MARK):]
    with subprocess.Popen([*FFMPEG, "-threads", "1", "-i", stream, "-fps_mode", "passthrough", "-f", "rawvideo", "-"],
                          stdout=subprocess.PIPE) as decoder:
        assert decoder.stdout
        for frame in frames:
            errors = np.frombuffer(decoder.stdout.read(len(frame)), np.uint8, pixels) - frame[:pixels].astype(np.float32)
            psnrs.append(-10 * np.log10(max(1e-6, float(np.square(errors).mean()) / 255 ** 2)))
    return float(np.mean(psnrs))


def encode(rig: Rig, words: tuple[object, ...]) -> Point:
    with tempfile.NamedTemporaryFile(dir=rig.folder, suffix=".hevc") as stream:
        command = [str(word) for word in (*words, rig.clip, "-o", stream.name)]
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
        if status:
            raise ChildProcessError(f"{command} has failed")
        return Point(os.path.getsize(stream.name), luma_psnr(stream.name, rig.clip), usage.ru_utime + usage.ru_stime)


def bd_rate(curve: list[Point], anchor: list[Point]) -> float:
    """Bjøntegaard's: the mean ratio of the rates at equal quality, between cubics, or lower curves, through the points."""
    psnrs = [[point.psnr for point in each] for each in (curve, anchor)]
    sizes = [np.log([point.size for point in each]) for each in (curve, anchor)]
    shared = np.linspace(max(min(each) for each in psnrs), min(max(each) for each in psnrs), 1000)
    ours, theirs = (np.polyval(np.polyfit(psnrs[i], sizes[i], min(3, len(sizes[i]) - 1)), shared) for i in range(2))
    return float(np.expm1(np.mean(ours - theirs)))


def compare(rig: Rig, daemon: Program, preset: str, mode: str, ways: list[str]) -> str:
    """Each way's BD-rate, and its CPU time as a multiple of plain x265's."""
    daemon_before = daemon.cpu_seconds()
    flags = [f"--{key}={value}" for key, value in zip(("preset", "tune"), preset.split("+"))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        running = [[pool.submit(encode, rig, (*command, *flags, f"--{mode}={quality}")) for quality in QUALITIES]
                   for command in (STOCK, *((rig.build / "mvec-x265", "--socket", rig.socket, *WAYS[way]) for way in ways))]
    plain, *curves = ([point.result() for point in curve] for curve in running)
    unit = sum(point.seconds for point in plain)
    cells = [f"{way} {bd_rate(curve, plain):+.1%} at {sum(point.seconds for point in curve) / unit:.2f}x"
             for way, curve in zip(ways, curves)]
    served = sum(way != "none" for way in ways)
    return ", ".join(cells + [f"mvecd itself {(daemon.cpu_seconds() - daemon_before) / max(1, served) / unit:.2f}x"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("videos", type=Path, nargs="*")
    parser.add_argument("--shake", type=Path, metavar="VIDEO", help="also shake this one, of at least 768x576")
    parser.add_argument("--modes", nargs="+", choices=("qp", "crf"), default=["crf"])
    parser.add_argument("--presets", nargs="+", metavar="PRESET[+TUNE]", default=("ultrafast+zerolatency", "veryfast", "medium"))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["defaults"])
    parser.add_argument("--frames", type=int, default=1000, help="use only so many of each (1000)")
    options = parser.parse_intermixed_args()
    videos = [(options.shake, SHAKE)] * bool(options.shake) + [(video, "") for video in options.videos]
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(options.build.resolve(), Path(folder), Path(folder) / "clip.y4m", "auto")
        with rig.daemon([]) as daemon:
            for video, shake in videos:
                subprocess.run([*FFMPEG, "-i", f"file:{video}", "-vf", shake + "format=yuv420p", "-fps_mode", "passthrough",
                                "-frames:v", str(options.frames), rig.clip], check=True)
                for preset, mode in itertools.product(options.presets, options.modes):
                    name = "shaken " * bool(shake) + video.name
                    print(f"{name} {preset} --{mode}: {compare(rig, daemon, preset, mode, options.ways)}", flush=True)


if __name__ == "__main__":
    main()
