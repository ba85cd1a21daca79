"""How soon cameras are back after their worker has ended, and how long fields wait for a loop that is kept busy."""
import json
import os
import re
import signal
import socket
import struct
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from typing import Any

import capacity
from rig import Rig, Row, wait_for

STREAMS = 1000
BUSY_SECONDS = 10
TINY_OPTIONS = {"realtime": True, "loop": True}


def recovery(rig: Rig) -> Iterator[Row]:
    """The cameras' server begins each connection with a keyframe."""
    count = 64 if rig.backend == "cuda" else 4
    for name, blow in ("is killed", signal.SIGKILL), ("is frozen", signal.SIGSTOP):
        with capacity.with_cameras(rig, count, "--streams-per-worker", str(count // 2), "--method", "full", "--range", "4"):
            before = {stream["name"]: stream for stream in rig.streams()}
            worker = before["s0"]["worker"]
            victims = {each for each in before if before[each]["worker"] == worker}
            start = time.monotonic()
            os.kill(worker, blow)
            wait_for("the cameras", lambda: all(stream["reconnections"] for stream in rig.streams() if stream["name"] in victims))
            seconds = time.monotonic() - start
            others = [stream for stream in rig.streams() if stream["name"] not in victims]
            lost = sum(stream[key] - before[stream["name"]][key] for stream in others for key in ("dropped", "reconnections"))
        yield Row(f"{len(victims)} cameras are back after their worker {name}", seconds, "s",
                  f"the other {len(others)} dropped {lost} frames")


class Manager:
    def __init__(self, rig: Rig):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(rig.socket))
        self.reader = self.socket.makefile("rb")
        self.request("hello", version=1)

    def request(self, request: str, **keys: Any) -> None:
        body = json.dumps({"id": 1, "request": request, **keys}).encode()
        self.socket.sendall(struct.pack("<II", len(body), 1) + body)
        reply = self.reader.read(struct.unpack("<II", self.reader.read(8))[0])
        if b'"result"' not in reply[:20]:
            raise ChildProcessError(reply.decode())


def loop_waits(port: int) -> dict[float, int]:
    """How many waits were no longer than each number of seconds."""
    page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics").read().decode()
    return {float(bound): int(count) for bound, count in re.findall(r'mvecd_loop_wait_seconds_bucket.*le="(.*)"} (\d+)', page)}


def wait_row(name: str, before: dict[float, int], after: dict[float, int], more: str = "") -> Row:
    counts = {bound: after[bound] - before[bound] for bound in after}
    total = max(counts.values())
    worst = min(bound for bound in counts if counts[bound] == total)
    return Row(f"waits for the loop over 5 ms, {name}", total - counts[0.005], "fields",
               f"of {total}; none over {1000 * worst:g} ms{more}")


def keep_busy(manager: Manager, clip: str) -> int:
    rounds, end = 0, time.monotonic() + BUSY_SECONDS
    while time.monotonic() < end:
        manager.request("status")
        manager.request("add", name="extra", url=clip, options=TINY_OPTIONS)
        manager.request("reload")
        manager.request("remove", name="extra")
        rounds += 1
    return rounds


def busy_loop(rig: Rig) -> Iterator[Row]:
    """The streams are tiny, so that the machine has time for them."""
    clip = str(rig.folder / "tiny.y4m")
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=32x32:r=2:d=600", clip], check=True)
    config = rig.folder / "mvecd.conf"
    config.write_text("[defaults]\ndecoder = software\n")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with rig.daemon([], "--config", str(config), "--state-directory", str(rig.folder / "state"), "--metrics", str(port)), \
            rig.start("bench/subscriber", rig.socket):
        manager, times = Manager(rig), [time.monotonic()]
        for index in range(STREAMS):
            manager.request("add", name=f"s{index}", url=clip, options=TINY_OPTIONS)
            times.append(time.monotonic())
        quarters = [times[at + STREAMS // 4] - times[at] for at in range(0, STREAMS, STREAMS // 4)]
        yield Row(f"adding {STREAMS} streams, one after another", times[-1] - times[0], "s",
                  "each quarter: " + ", ".join(f"{seconds:.2f}" for seconds in quarters))
        wait_for("a field of each stream", lambda: all(stream["fields"] for stream in rig.streams()))
        first = loop_waits(port)
        time.sleep(BUSY_SECONDS)
        second = loop_waits(port)
        yield wait_row("with no requests", first, second)
        rounds = keep_busy(manager, clip)
        yield wait_row("with requests", second, loop_waits(port), f"; {rounds} rounds of status, add, reload and remove")
