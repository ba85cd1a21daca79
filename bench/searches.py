"""The search by itself: on a GPU beside the ceiling, the memory study, and on one core beside FFmpeg."""
import csv
import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from rig import Rig, Row

SIZES = ("176x144", "352x288", "720x576", "854x480", "1366x768", "1920x1080")
RANGES = range(8, 65)
PROFILED = {
    "instructions": "smsp__inst_executed.sum",
    "registers": "launch__registers_per_thread",
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
}
DIFFERENCES_PER_INSTRUCTION = 4 * 32


def measure(rig: Rig, backend: str, cases: list[str], seconds: float = 0.05) -> tuple[Any, dict[str, Any]]:
    lines = rig.output("bench/search", "--backend", backend, "--seconds", seconds, *cases).splitlines()
    device, *results = map(json.loads, lines)
    return device, dict(zip(cases, results))


def share_of(result: Any) -> str:
    return f"{result['share']:.1%} of the ceiling; the kernel alone {result['kernel_share']:.1%}"


def on_gpu(rig: Rig) -> Iterator[Row]:
    def full(size: str, block: int, reach: int) -> str:
        return f"{size},method=full,block={block},range={reach}"

    cases = [full("1280x720", block, reach) for block in (16, 8) for reach in (16, 32)]
    cases += [full("1280x720", block, 16) for block in (4, 32)]
    cases += [f"1280x720,block=8,preset={preset}" for preset in ("fast", "balanced", "accurate", "best")]
    cases += ["1280x720", "1280x720,block=1", full("1280x720", 8, 8), "1280x720,method=full,range=16,partitions"]
    cases += [full(size, block, 16) for size in SIZES for block in (16, 8)] + ["1920x1080"]
    device, results = measure(rig, "cuda", cases)
    yield Row("the ceiling", device["ceiling"] / 1e12, "T differences/s")
    for case, result in results.items():
        yield Row(case, result["fps"], "fps", share_of(result) if "share" in result else "", result)
    for block in (16, 8):
        _, results = measure(rig, "cuda", [full("1280x720", block, reach) for reach in RANGES], 0.01)
        by_range = dict(zip(RANGES, results.values()))
        worst = min(RANGES, key=lambda reach: float(by_range[reach]["kernel_share"]))
        yield Row(f"1280x720,method=full,block={block}, the worst range: {worst}", by_range[worst]["fps"], "fps",
                  share_of(by_range[worst]), by_range)


def profile(rig: Rig) -> list[dict[str, float]]:
    """Nothing, unless Nsight Compute is there and may read the counters."""
    report = rig.folder / "profile.csv"
    command = ["ncu", "--clock-control", "none", "--csv", "--page", "raw", "--print-units", "base", "--log-file", str(report),
               "--metrics", ",".join(PROFILED.values()), str(rig.build / "bench/study"), "once"]
    if not shutil.which("ncu") or subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        return []
    _units, *launches = csv.DictReader(line for line in report.read_text().splitlines() if line.startswith('"'))
    return [{name: float(launch[metric].replace(",", "")) for name, metric in PROFILED.items()} for launch in launches]


def study(rig: Rig) -> Iterator[Row]:
    ceiling = measure(rig, "cuda", [])[0]["ceiling"]
    ways = [json.loads(line) for line in rig.output("bench/study").splitlines()]
    for way, counts in zip(ways, profile(rig) or [{}] * len(ways)):
        facts = f"{way['differences'] / way['seconds'] / ceiling:.1%} of the ceiling"
        if counts:
            facts += (f"; {way['differences'] / DIFFERENCES_PER_INSTRUCTION / counts['instructions']:.0%} SAD; "
                      f"{counts['registers']:.0f} registers; {counts['occupancy']:.0f}% occupancy; "
                      f"{counts['conflicts'] / max(counts['passes'], 1):.1%} of shared reads are conflicts")
        yield Row(way["way"], 1e6 * way["seconds"] / way["frames"], "us a frame", facts, counts)


def esa_ms() -> float:
    """Each further frame costs two directions. The scene is noisy, as esa stops early at a perfect match."""
    def run(frames: int, filters: str) -> float:
        scene = f"testsrc2=s=1280x720:r=1:d={frames},noise=alls=10:allf=t"
        start = time.monotonic()
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", scene, "-vf", filters, "-f", "null", "-"],
                       check=True)
        return 1000 * (time.monotonic() - start)

    esa = "mestimate=method=esa:mb_size=16:search_param=16"
    return (run(4, esa) - run(2, esa) - run(4, "null") + run(2, "null")) / 4


def on_one_core(rig: Rig) -> Iterator[Row]:
    device, results = measure(rig, "cpu", ["1280x720,method=full,range=16", "1280x720"], 0.5)
    full, default = (1000 / result["fps"] for result in results.values())
    peer = esa_ms()
    yield Row(f"full ±16 on one core, {device['device'].split(',')[0]}", full, "ms",
              f"{peer / full:.0f} x as fast as FFmpeg's esa, {peer:.0f} ms a direction")
    yield Row("defaults on one core", default, "ms")
