"""The whole daemon beside decoding alone: frames a second, cameras held, their delay, and memory."""
import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rig import FULL, SETTLING_SECONDS, Program, Rig, Row, gpu_memory_mib, wait_for

SETTINGS = {"defaults": (), "full ±16": FULL}
SAMPLE_SECONDS = 4
# Enough to keep all of a GPU's decoders busy.
GPU_STREAMS = 32
# A file is opened again, with a new decoder, each time that it loops, so it is made long.
LONG_CLIP_BYTES = 100_000_000
# The share of the flat-out rate that is tried first as cameras, and of each failed try that is tried next.
HEADROOM = 0.85
# The daemon's limit.
MOST_CAMERAS = 4096


@dataclass
class Memory:
    """In MiB."""
    host: float
    gpu: float


@dataclass
class Hold:
    cameras: int
    fps: int
    dropped: int
    in_software: int
    received: Any
    cores: float
    memory: Memory

    @property
    def held(self) -> bool:
        """Frames that are only falling behind would be dropped sooner or later."""
        behind = self.received["fields"] < self.cameras * (0.99 * self.fps * self.received["seconds"] - 1)
        return not (self.dropped or self.received["lost"] or self.received["suspect"] or behind)


@contextlib.contextmanager
def decoders(rig: Rig, streams: int, fps: int = 0) -> Iterator[Program]:
    with rig.start("bench/decode", *["--nvdec"] * (rig.backend == "cuda"), "--fps", fps, rig.clip, streams) as decode:
        wait_for("the decoders", lambda: decode.ask()["started"] == streams, streams)
        time.sleep(SETTLING_SECONDS)
        yield decode


def busy_streams(rig: Rig) -> int:
    return GPU_STREAMS if rig.backend == "cuda" else len(os.sched_getaffinity(0))


def decoding_rate(rig: Rig) -> Row:
    with decoders(rig, busy_streams(rig)) as decode:
        before = decode.ask()
        time.sleep(SAMPLE_SECONDS)
        after = decode.ask()
    return Row("decoding alone", (after["frames"] - before["frames"]) / (after["time"] - before["time"]), "fps",
               f"{after['started']} streams, {after['in_software']} in software")


@contextlib.contextmanager
def watched(rig: Rig, urls: list[str], *options: str) -> Iterator[tuple[Program, Program]]:
    """A daemon and its subscriber, once every stream has given a field."""
    with rig.daemon(urls, *options) as daemon, rig.start("bench/subscriber", rig.socket) as subscriber:
        wait_for("a field of each stream", lambda: all(stream["fields"] for stream in rig.streams()), len(urls))
        time.sleep(SETTLING_SECONDS)
        yield daemon, subscriber


def receive(subscriber: Program, seconds: float) -> Any:
    start = subscriber.ask()["time"]
    time.sleep(seconds)
    received = subscriber.ask()
    received["seconds"] = received.pop("time") - start
    return received


def long_clip(rig: Rig) -> str:
    path = rig.folder / "long.h264"
    if not path.exists():
        path.write_bytes(rig.clip.read_bytes() * (1 + LONG_CLIP_BYTES // rig.clip.stat().st_size))
    return str(path)


def rate(received: Any) -> float:
    return float(received["fields"] / received["seconds"])


@contextlib.contextmanager
def flat_out(rig: Rig, *options: str) -> Iterator[Program]:
    """The subscriber of a daemon that reads files as fast as it can."""
    with watched(rig, [long_clip(rig)] * busy_streams(rig), "--loop", "--decoder-threads", "1", *options) as (_, subscriber):
        yield subscriber


def daemon_rate(rig: Rig, options: tuple[str, ...]) -> float:
    if options not in rig.rates:
        with flat_out(rig, *options) as subscriber:
            rig.rates[options] = rate(receive(subscriber, SAMPLE_SECONDS))
    return rig.rates[options]


def throughput(rig: Rig) -> Iterator[Row]:
    alone = decoding_rate(rig)
    yield alone
    for name, options in SETTINGS.items():
        ours = daemon_rate(rig, options)
        yield Row(f"the daemon to a subscriber, {name}", ours, "fps", f"{ours / alone.value:.0%} of decoding alone")


def await_decoders(rig: Rig) -> None:
    """Cameras that have started in software move to NVDEC at their keyframes."""
    wait_for("NVDEC", lambda: not any("busy" in (stream["decoder_reason"] or "") for stream in rig.streams()))
    time.sleep(2)


@contextlib.contextmanager
def with_cameras(rig: Rig, count: int, *options: str) -> Iterator[tuple[Program, Program]]:
    with rig.camera_server() as (_, url), watched(rig, [url] * count, *options) as programs:
        # While the cores are full, streams move very slowly. The result says how many are there.
        with contextlib.suppress(TimeoutError):
            await_decoders(rig)
        yield programs


def hold(rig: Rig, count: int, options: tuple[str, ...], seconds: float) -> Hold:
    def mishaps(streams: list[Any]) -> int:
        return sum(stream["dropped"] + stream["reconnections"] + (stream["state"] != "running") for stream in streams)

    gpu_before = gpu_memory_mib()
    with with_cameras(rig, count, *options) as (daemon, subscriber):
        before, cpu = mishaps(rig.streams()), daemon.cpu_seconds()
        received = receive(subscriber, seconds)
        cores = (daemon.cpu_seconds() - cpu) / received["seconds"]
        streams = rig.streams()
        return Hold(count, rig.fps, mishaps(streams) - before, sum(stream["decoder"] == "software" for stream in streams),
                    received, cores, Memory(daemon.resident_mib(), gpu_memory_mib() - gpu_before))


def most_held(rig: Rig, options: tuple[str, ...], seconds: float) -> Hold:
    count = min(MOST_CAMERAS, int(HEADROOM * daemon_rate(rig, options) / rig.fps))
    while count > 1:
        # With far too many, some never give a field.
        with contextlib.suppress(TimeoutError):
            if (result := hold(rig, count, options, seconds)).held:
                return result
        count = int(HEADROOM * count)
    return hold(rig, 1, options, seconds)


def decoding_alone(rig: Rig, count: int) -> tuple[Memory, Row]:
    """At the cameras' pace. With too many, it shows how many decoding alone could hold."""
    gpu_before, start = gpu_memory_mib(), time.monotonic()
    with decoders(rig, count, rig.fps) as decode:
        starting = time.monotonic() - start - SETTLING_SECONDS
        before, cpu = decode.ask(), decode.cpu_seconds()
        time.sleep(SAMPLE_SECONDS)
        after, cpu = decode.ask(), decode.cpu_seconds() - cpu
        seconds = after["time"] - before["time"]
        return Memory(decode.resident_mib(), gpu_memory_mib() - gpu_before), Row(
            f"decoding alone, {count} cameras", (after["frames"] - before["frames"]) / seconds, "fps",
            f"of {count * rig.fps}; {after['in_software']} in software; {cpu / seconds:.1f} cores; started in {starting:.0f} s")


def memory_rows(rig: Rig, name: str, result: Hold, alone: Memory) -> Iterator[Row]:
    """The GPU's memory is known only where nvidia-smi tells it."""
    for kind in ["host", "gpu"] if rig.backend == "cuda" and alone.gpu > 0 else ["host"]:
        ours, theirs = (getattr(memory, kind) / result.cameras for memory in (result.memory, alone))
        yield Row(f"{kind} memory a stream, {result.cameras} streams, {name}", ours, "MiB",
                  f"{ours / theirs:.2f} x decoding alone, {theirs:.1f}")


def cameras(rig: Rig, count: int | None, seconds: float) -> Iterator[Row]:
    """Memory is also measured with a tenth of the cameras, to show that it grows in proportion."""
    alone: dict[int, Memory] = {}
    for name, options in SETTINGS.items():
        result = hold(rig, count, options, seconds) if count else most_held(rig, options, seconds)
        yield Row(f"cameras held for {seconds:g} s, {name}", result.cameras if result.held else 0, "cameras",
                  f"of {result.cameras} tried: {result.dropped} dropped, {result.received['lost']} lost; "
                  f"{result.in_software} decoded in software; {result.cores:.1f} cores", result.received)
        for origin in ("decoder", "arrival", "camera"):
            delay = result.received[f"from_{origin}"]
            yield Row(f"p99 delay from the {origin}, {name}", delay["p99"], "ms", f"median {delay['p50']}, worst {delay['max']}")
        for each in [result] + ([hold(rig, result.cameras // 10, options, 1)] if result.cameras >= 10 else []):
            if each.cameras not in alone:
                alone[each.cameras], baseline = decoding_alone(rig, each.cameras)
                yield baseline
            yield from memory_rows(rig, name, each, alone[each.cameras])
