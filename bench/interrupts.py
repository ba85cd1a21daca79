"""Keeps the benchmark's programs off the cores that serve the GPU's interrupts, as docs/performance.md advises."""
import contextlib
import os
import time
from collections import Counter
from pathlib import Path

SAMPLE_SECONDS = 0.5
BUSY_PER_SECOND = 500


def counts() -> Counter[int]:
    """Of all devices' interrupts, by core."""
    header, *lines = Path("/proc/interrupts").read_text().splitlines()
    cores = [int(word.removeprefix("CPU")) for word in header.split()]
    total: Counter[int] = Counter()
    for label, *words in map(str.split, lines):
        if label.rstrip(":").isdigit():
            total.update(dict(zip(cores, map(int, words))))
    return total


def busy_cores() -> set[int]:
    """At most one core in eight."""
    before = counts()
    time.sleep(SAMPLE_SECONDS)
    busiest = (counts() - before).most_common(len(os.sched_getaffinity(0)) // 8)
    return {core for core, count in busiest if count > BUSY_PER_SECOND * SAMPLE_SECONDS}


def avoid(cores: set[int], processes: list[int]) -> None:
    allowed = os.sched_getaffinity(0) - cores
    for process in processes:
        for thread in os.listdir(f"/proc/{process}/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), allowed)
