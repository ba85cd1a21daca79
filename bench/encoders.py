"""Frames that an encoder submits: how soon their fields come back, how many, and what cameras notice."""
import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from capacity import flat_out, rate, receive
from delivery import pack, subscribe
from rig import SETTLING_SECONDS, Program, Rig, Row

SECONDS = 2
IDLE_SECONDS = 0.01
PIPELINED = ("--in-flight", "32")
FULL = ("method=full", "range=16")


@contextlib.contextmanager
def encoding(rig: Rig, *flags: str, options: tuple[str, ...] = FULL) -> Iterator[Program]:
    with rig.start("bench/encoder", *flags, rig.socket, *options) as encoder:
        encoder.ask()
        time.sleep(SETTLING_SECONDS)
        yield encoder


def measure(rig: Rig, *flags: str, options: tuple[str, ...] = FULL) -> Any:
    with encoding(rig, *flags, options=options) as encoder:
        return receive(encoder, SECONDS)


def delay_row(name: str, received: Any) -> Row:
    delay = received["round_trip"]
    return Row(name, delay["p50"], "ms", f"median; p99 {delay['p99']}, worst {delay['max']}, of {received['fields']}")


def empty_request(rig: Rig, name: str, pause: float) -> Row:
    """What the socket and the waking of two threads take."""
    request, times = pack("unsubscribe"), []
    with subscribe(rig) as connection:
        time.sleep(0.1)
        connection.recv(1 << 16)
        for _ in range(100):
            if pause:
                time.sleep(pause)
            start = time.perf_counter()
            connection.sendall(request)
            connection.recv(1 << 16)
            times.append(1000 * (time.perf_counter() - start))
    return Row(name, statistics.median(times), "ms", "median")


def alone(rig: Rig) -> Iterator[Row]:
    with rig.daemon([]):
        yield delay_row("a frame there and back, full ±16", measure(rig))
        yield delay_row("the same, after 10 ms of idling", measure(rig, "--pause", str(IDLE_SECONDS)))
        yield empty_request(rig, "a request that does nothing", 0)
        yield empty_request(rig, "the same, after 10 ms of idling", IDLE_SECONDS)
        yield delay_row("a frame there and back, full ±16, inline", measure(rig, "--inline"))
        yield delay_row("a frame there and back, defaults", measure(rig, options=()))
        yield Row("frames pipelined, full ±16", rate(measure(rig, *PIPELINED)), "fps")
        yield Row("the same, inline", rate(measure(rig, *PIPELINED, "--inline")), "fps")
        yield Row("frames pipelined, defaults", rate(measure(rig, *PIPELINED, options=())), "fps")


def beside_streams(rig: Rig) -> Iterator[Row]:
    """Both sides ask for all that they can get, and the encoder for the dearest search."""
    heavy = ("method=full", "range=64")
    with rig.daemon([]):
        encoder_alone = rate(measure(rig, *PIPELINED, options=heavy))
    with flat_out(rig) as subscriber:
        streams_alone = rate(receive(subscriber, SECONDS))
        yield delay_row("a frame there and back, full ±16, beside busy streams", measure(rig))
        with encoding(rig, *PIPELINED, options=heavy) as encoder:
            streams, encoded = rate(receive(subscriber, SECONDS)), rate(receive(encoder, SECONDS))
    yield Row("busy streams beside a busy encoder at ±64", streams, "fps", f"{streams / streams_alone:.0%} of their rate alone")
    yield Row("that encoder", encoded, "fps", f"{encoded / encoder_alone:.0%} of its rate alone")


def contexts(rig: Rig) -> Iterator[Row]:
    yield from alone(rig)
    yield from beside_streams(rig)


def filtering(rig: Rig) -> Iterator[Row]:
    frames = subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", "-i", rig.clip, "-frames:v", "24", "-s", "1280x720",
                                      "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"])
    with rig.daemon([]):
        result = json.loads(subprocess.check_output([rig.build / "bench/filter", rig.socket], input=frames))
    yield Row("720p filtered through the socket, with four references", result["fps"], "fps")
