#!/usr/bin/python3
"""Times the daemon with live cameras: outages, a slow camera, delay and overload. It uses the tests' servers."""
import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import footage  # noqa: E402
from odd_camera import OddCamera  # noqa: E402
from programs import Daemon, wait_for  # noqa: E402
from protocol_client import Client  # noqa: E402
from relay import Relay  # noqa: E402
from servers import HttpCamera, RtspCamera, paced  # noqa: E402


def timed(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def report(what: str, seconds: list[float]) -> None:
    print(f"{what:72} median {statistics.median(seconds):7.4f} s, worst {max(seconds):7.4f} s, of {len(seconds)}", flush=True)


@contextlib.contextmanager
def running(*arguments: str, **options: Any) -> Iterator[tuple[Any, Any]]:
    daemon = Daemon(*arguments, **options)
    try:
        daemon.wait_until_listening()
        yield daemon, Client().subscribe()
    finally:
        daemon.process.kill()
        daemon.process.wait()


def outages() -> None:
    noticed, back = [], []
    with (contextlib.closing(RtspCamera()) as camera, contextlib.closing(Relay(camera)) as relay,
          running("cam=" + relay.url) as (daemon, client)):
        for turn in range(10):
            client.take(5)
            relay.cut_power()
            noticed.append(timed(lambda: daemon.wait_for_state("cam", "retrying")))
            time.sleep(0.5 + 1.3 * turn)
            frames = daemon.stream("cam")["frames"]
            relay.plug_in(camera)
            back.append(timed(lambda: client.take_until(lambda field: field["frame"] > frames)))
    report("from a power cut until it is noticed", noticed)
    report("from the camera's return until the first field", back)


def hangs() -> None:
    started, removed, stopped = [], [], []
    for _ in range(5):
        with contextlib.closing(Relay()) as relay:
            relay.cut_power()
            start = time.monotonic()
            with running("a=" + relay.url, "b=" + relay.url) as (daemon, client):
                started.append(time.monotonic() - start)
                wait_for(lambda: len(relay.attempts) == 2)
                threads = daemon.usage()[1]
                removed.append(timed(lambda: (client.request("remove", name="a"), wait_for(lambda: daemon.usage()[1] < threads))))
                client.close()
                stopped.append(timed(daemon.stop))
    report("starting with cameras that never answer", started)
    report("removing one, until its thread has ended", removed)
    report("stopping the daemon", stopped)


def slow_cameras() -> None:
    with contextlib.closing(RtspCamera(rate=2)) as camera:
        peer = ["ffmpeg", "-v", "error", "-rtsp_transport", "tcp", "-i", camera.url, "-frames:v", "2", "-f", "null", "-"]
        report("2 fps H.264: the ffmpeg command, until two frames are decoded", [timed(lambda: subprocess.run(peer, check=True))])
        with running("cam=" + camera.url) as (_, client):
            report("2 fps H.264: until the first field", [timed(lambda: client.take(1))])
            client.take_until(lambda field: field["capture_time"])
            delays = [(client.take(1)[0], time.time()) for _ in range(20)]
    report("2 fps H.264: from the sender's clock to the client", [now - field["capture_time"] for field, now in delays])
    sent: list[float] = []

    def send() -> Iterator[bytes]:
        for jpeg in paced(footage.pan("mjpeg"), 2):
            sent.append(time.time())
            yield jpeg

    with (contextlib.closing(HttpCamera({"/": lambda request: (200, {}, send())})) as camera,
          running(f"cam={camera.url}/") as (_, client)):
        delays = [(client.take(1)[0], time.time()) for _ in range(20)]
    report("2 fps MJPEG: from the sender's clock to the client", [now - sent[field["frame"]] for field, now in delays])


def delay() -> None:
    """The packets of a frame leave together, so the time of its last is that of the frame."""
    for rate, transport, marker in (2, "tcp", True), (25, "tcp", True), (25, "udp", True), (60, "tcp", True), (25, "tcp", False):
        def stamp(packets: list[Any], marker: bool = marker) -> Iterator[Any]:
            yield from (replace(packet, marker=False) for packet in packets[:-1])
            sent.append(time.time())
            yield replace(packets[-1], marker=marker)

        sent: list[float] = []
        with (contextlib.closing(OddCamera(footage.pan(size=(352, 288), gop=32), rate=rate, size=1400, edit=stamp)) as camera,
              running("--backend=cpu", f"--transport={transport}", "cam=" + camera.url) as (_, client)):
            delays = [(client.take(1)[0], time.time()) for _ in range(8 * rate)]
        report(f"352x288 at {rate} fps, {transport}{'' if marker else ', no marker'}: from the last packet to the client",
               [now - sent[field["frame"]] for field, now in delays])


def overload(cameras: int = 24, seconds: float = 60) -> None:
    """The daemon has one core, and searches so little that the decoder is what is short."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[1:])
    frames = footage.pan(size=(1920, 1080), gop=32, options=("-qp", "32"))
    delays: dict[str, list[float]] = defaultdict(list)
    with (contextlib.closing(RtspCamera(frames, shared=True)) as camera,
          running("--backend=cpu", "--method=full", "--range=1", "--block=32", *(f"{i}={camera.url}" for i in range(cameras)),
                  preexec_fn=lambda: os.sched_setaffinity(0, cores[:1])) as (daemon, client)):
        end = time.time() + seconds
        while time.time() < end:
            field, = client.take(1)
            if field["capture_time"]:
                delays[field["stream"]].append(time.time() - field["capture_time"])
        streams = daemon.status()["streams"]
    os.sched_setaffinity(0, cores)
    print(f"{sum(stream['fields'] for stream in streams) / seconds:.0f} fields a second")
    shares = sorted(stream["dropped"] / stream["frames"] for stream in streams)
    print(f"{cameras} cameras of 1080p25 on one core: each dropped {shares[0]:.0%} to {shares[-1]:.0%}, with",
          sum(stream["reconnections"] for stream in streams), "reconnections")
    report("overload: from the sender's clock to the client", [delay for each in delays.values() for delay in each])
    report("overload: each camera's last field", [each[-1] for each in delays.values()])


def main() -> None:
    parts: dict[str, Callable[[], None]] = {"outages": outages, "hangs": hangs, "slow": slow_cameras, "delay": delay,
                                            "overload": overload}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["MVEC_SOCKET"] = "mvecd.sock"
        for part in [parts[only]] if only else parts.values():
            part()


if __name__ == "__main__":
    main()
