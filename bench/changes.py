"""What cameras notice when the daemon starts, when others come or reconnect, and how long stopping takes."""
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import capacity
from rig import Program, Rig, Row, wait_for

# One camera in so many comes later, and reconnects.
SHARE_THAT_CHANGES = 6


def total(streams: list[Any], key: str) -> int:
    return sum(stream[key] for stream in streams)


def await_fields(rig: Rig, count: int) -> None:
    wait_for("a field of each camera", lambda: sum(stream["fields"] > 0 for stream in rig.streams()) == count, count)


def is_alive(process: int) -> bool:
    try:
        return "Threads:\t1\n" not in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return False


def start_and_stop(rig: Rig, count: int) -> Iterator[Row]:
    with rig.camera_server() as (_, url):
        start = time.monotonic()
        with rig.daemon([url] * count) as daemon:
            await_fields(rig, count)
            seconds = time.monotonic() - start
            capacity.await_decoders(rig)
            yield Row(f"until {count} cameras all run", seconds, "s", f"{total(rig.streams(), 'dropped')} frames dropped "
                      f"until all had their decoders, after {time.monotonic() - start:.0f} s")
            family, start = daemon.family(), time.monotonic()
            daemon.process.terminate()
            daemon.process.wait()
            seconds = time.monotonic() - start
            wait_for("the workers", lambda: not any(map(is_alive, family)))
            yield Row(f"stopping {count} cameras", seconds, "s", f"the workers are gone after {time.monotonic() - start:.1f} s")


def disturb(rig: Rig, subscriber: Program, name: str, change: Callable[[], None]) -> Row:
    def dropped() -> int:
        return total([stream for stream in rig.streams() if stream["name"].startswith("s")], "dropped")

    before, start = dropped(), subscriber.ask()["time"]
    change()
    received = subscriber.ask()
    return Row(f"the others' p99 delay while {name}", received["from_arrival"]["p99"], "ms",
               f"from arrival; {dropped() - before} dropped, {received['lost']} lost, in {received['time'] - start:.1f} s")


def beside_others(rig: Rig, count: int) -> Iterator[Row]:
    changing = max(1, count // SHARE_THAT_CHANGES)
    with rig.camera_server() as (_, steady_url), rig.camera_server() as (server, url), \
            rig.daemon([steady_url] * (count - changing)), rig.start("bench/subscriber", "--prefix", "s", rig.socket) as client:
        def add() -> None:
            for index in range(changing):
                rig.output("mvec", "add", "--socket", rig.socket, f"late{index}", url)
            await_fields(rig, count)
            capacity.await_decoders(rig)

        def reconnect() -> None:
            server.process.send_signal(signal.SIGUSR1)
            wait_for("the cameras", lambda: total(rig.streams(), "reconnections") >= changing)

        await_fields(rig, count - changing)
        capacity.await_decoders(rig)
        yield disturb(rig, client, f"{changing} cameras are added", add)
        yield disturb(rig, client, f"{changing} cameras reconnect", reconnect)


def measure(rig: Rig, count: int | None) -> Iterator[Row]:
    count = count or max(2, int(capacity.HEADROOM * capacity.daemon_rate(rig, ()) / rig.fps))
    yield from start_and_stop(rig, count)
    yield from beside_others(rig, count)
