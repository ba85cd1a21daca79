#!/usr/bin/python3
"""Times the daemon with live cameras: outages, a slow camera, delay and overload. It uses the tests' servers."""
import argparse
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import footage  # noqa: E402
import yard  # noqa: E402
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


def walker_clip() -> list[bytes]:
    """Ten seconds of 720p, in which a walker is seen from the fourth to the seventh."""
    picture = yard.background(1280, 720)
    walking = yard.crossing(picture, size=(48, 112), start=(0.2, 0.5), velocity=(3, 0), first=0, last=75, count=75)
    yard.film("walker.h264", itertools.chain([picture] * 100, walking, [picture] * 75))
    delimiter = b"\0\0\0\1\x09"
    return [delimiter + frame for frame in Path("walker.h264").read_bytes().split(delimiter)[1:]]


def overload_with(camera: Any, cameras: int, core: int, rounds: int = 3) -> None:
    last: dict[str, float] = {}
    gaps, delays = [], []
    fields: Counter[str] = Counter()
    walks = set()
    with running("--backend=cpu", preexec_fn=lambda: os.sched_setaffinity(0, [core])) as (daemon, client):
        client.subscribe(content="both", delivery="lossless")
        for number in range(cameras):  # so that their keyframes are out of step
            client.request("add", name=str(number), url=camera.url)
            time.sleep(2 / cameras)
        while len(last) < cameras or min(last.values()) < 10 * (rounds + 1):
            message = client.receive()
            now, name = message.get("pts") or 0, message.get("stream")
            counts = 10 <= now < 10 * (rounds + 1)
            if message.get("event") == "motion_start" and counts and 4 <= now % 10 < 8:
                walks.add((name, now // 10))
            elif "dx" in message:
                if counts:
                    fields[name] += 1
                    gaps.append(now - last.get(name, 0))
                    delays.append(time.time() - message["time"])
                last[name] = now
        stages = Counter(stream.get("overload") for stream in daemon.ask_status()["streams"])
    print(f"{cameras} cameras of 720p25 on one core: {min(fields.values()) / 10 / rounds:.1f} to",
          f"{max(fields.values()) / 10 / rounds:.1f} fields a second each;",
          f"{len(walks)} of {cameras * rounds} walks gave an event; overload: {dict(stages)}")
    report("  from one field of a camera to its next", gaps)
    report("  from a frame's arrival to the client", delays)


def overload() -> None:
    """The daemon has one core and its default options. The cameras and the client have the other cores."""
    cores = sorted(os.sched_getaffinity(0))
    frames = walker_clip()
    os.sched_setaffinity(0, cores[1:])
    with contextlib.closing(RtspCamera(frames)) as camera:
        for cameras in 6, 12, 24:
            overload_with(camera, cameras, cores[0])
    os.sched_setaffinity(0, cores)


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
