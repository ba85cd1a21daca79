#!/usr/bin/python3
"""Measures what pictures cost the daemon, and how quick the web page is with many cameras."""
import argparse
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from rig import Program

TOP = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TOP / "tests/support"), str(TOP / "python")]
import mvec  # noqa: E402
import numbered  # noqa: E402
from programs import Daemon, ffmpeg, wait_for  # noqa: E402
from web import Browser, Web  # noqa: E402

ROUNDS, FIELDS = 5, 200
CAMERA = "--realtime", "--loop"
PAINTED = """return [...document.querySelectorAll('.tile canvas')].filter(each => {
    const box = each.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight;
}).map(each => each.width > 1)"""


def ask_nothing(stop: threading.Event) -> None:
    stop.wait()


def ask_for_events(stop: threading.Event) -> None:
    with subprocess.Popen([sys.executable, "-c", "import mvec; list(mvec.events(pictures=True))"],
                          env=os.environ | {"PYTHONPATH": str(TOP / "python")}) as subscriber:
        stop.wait()
        subscriber.kill()


def ask_for_snapshots(stop: threading.Event) -> None:
    with mvec.Client() as client:
        while not stop.wait(0.1):
            client.snapshot("yard")


def measure_fields(daemon: Daemon, ask: Callable[[threading.Event], None]) -> tuple[list[float], float]:
    """The fields' delays from the decoder, and the milliseconds of CPU time for each."""
    stop = threading.Event()
    asking = threading.Thread(target=ask, args=(stop,))
    asking.start()
    time.sleep(1)
    before = Program(daemon.process).cpu_seconds()
    with contextlib.closing(mvec.fields()) as fields:
        delays = [1000 * (time.time() - (field.decoded_time or 0)) for field in itertools.islice(fields, FIELDS)]
    used = Program(daemon.process).cpu_seconds() - before
    stop.set()
    asking.join()
    return delays, 1000 * used / FIELDS


def report_costs(clip: str) -> None:
    daemon = Daemon(*CAMERA, f"yard={clip}")
    daemon.wait_until_listening()
    daemon.wait_for_state("yard", "running")
    asks = {"nobody asks": ask_nothing, "pictures of events": ask_for_events, "a snapshot every 0.1 s": ask_for_snapshots}
    rounds = [{name: measure_fields(daemon, ask) for name, ask in asks.items()} for _ in range(ROUNDS)]
    for name in asks:
        shares = statistics.quantiles([delay for each in rounds for delay in each[name][0]], n=100)
        print(f"{name}: delay of a field {shares[49]:.1f} ms, p99 {shares[98]:.1f} ms; "
              f"CPU for each frame {statistics.median(each[name][1] for each in rounds):.1f} ms")
    with mvec.Client() as client:
        for width in None, 320:
            start = time.monotonic()
            sizes = [len(client.snapshot("yard", max_width=width).data) for _ in range(50)]
            print(f"snapshot, max_width {width}: {1000 * (time.monotonic() - start) / len(sizes):.1f} ms, "
                  f"{statistics.mean(sizes) / 1000:.0f} kB")
    daemon.stop()


def report_overview(cameras: int) -> None:
    clip = numbered.write("small.mp4", 60, "-vf", "setpts=25*PTS", "-r", "1")
    daemon = Daemon(*CAMERA, *(f"camera {number}={clip}" for number in range(cameras)))
    daemon.wait_until_listening()
    wait_for(lambda: all(stream["fields"] for stream in daemon.ask_status()["streams"]))
    with contextlib.closing(Web()) as web, contextlib.closing(Browser()) as browser:
        def seconds_until(condition: Callable[[], object]) -> float:
            while not condition():
                time.sleep(0.05)
            return time.monotonic() - start

        def is_painted() -> bool:
            return bool(shown := browser.script(PAINTED)) and all(shown)

        time.sleep(3)  # the browser is still starting
        start = time.monotonic()
        browser.open(web)
        print(f"{cameras} cameras: listed after {seconds_until(lambda: browser.count('.tile') == cameras):.2f} s; "
              f"the {len(browser.script(PAINTED))} on the screen have pictures after {seconds_until(is_painted):.2f} s")
        start = time.monotonic()
        browser.script("scrollTo(0, document.body.scrollHeight)")
        print(f"after scrolling to the end: {seconds_until(is_painted):.2f} s")
        print(f"mvec web holds {Program(web.process).resident_mib():.0f} MiB")
    daemon.may_stop_early = True
    daemon.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="footage with motion, which is converted to 720p at 25 frames a second")
    clip = parser.parse_args().clip.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MVEC_SOCKET"] = "mvecd.sock"
        ffmpeg("-r", "25", "-i", clip, "-an", "-s", "1280x720", "-pix_fmt", "yuv420p", "-bf", "0", "clip.mp4")
        report_costs("clip.mp4")
        report_overview(300)


if __name__ == "__main__":
    main()
