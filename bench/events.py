#!/usr/bin/python3
"""Scores the events beside Debian's `motion` on the same scenes, and times the analysis and the Python client."""
import argparse
import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

TOP = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TOP / "tests/support"), str(TOP / "python")]
import mvec  # noqa: E402
import scenes  # noqa: E402
import yard  # noqa: E402
from programs import BUILD, Daemon, estimate  # noqa: E402

# `motion` ignores its first seconds, so each scene begins with its first frame held for this long.
LEAD_SECONDS = 6
LEAD = LEAD_SECONDS * yard.RATE
QUIET_SECONDS = 2
STREET = "clips/street_1080p_h264.264"


class Scene(NamedTuple):
    name: str
    path: str
    moves: tuple[float, float] | None = None  # from when until when, in seconds


def make_scenes(corpus: Path | None) -> Iterator[Scene]:
    picture = yard.first_frame(corpus / STREET, 1280, 720) if corpus else yard.background(1280, 720)
    for name, film in yard.HARMLESS.items():
        yield Scene(name, film(f"{name}.ts", picture, LEAD))
    small = yard.crossing(picture, first=0, last=50)
    yield Scene("32x32 at a pixel a frame", yard.film("small.ts", small, lead=LEAD), (LEAD_SECONDS, LEAD_SECONDS + 2))
    lorry = yard.crossing(picture, (1100, 640), (-0.86, 0.05), (20, 0), 0, 50)
    yield Scene("a lorry that fills the frame", yard.film("lorry.ts", lorry, lead=LEAD), (LEAD_SECONDS, LEAD_SECONDS + 2))
    for name in ("vtest_576p_msmpeg4.avi", "highway_cctv_240p_mpeg4.avi") if corpus else ():
        assert corpus
        yield Scene(name, yard.frozen(corpus / "clips" / name, 8, 4, f"{name}.ts", LEAD_SECONDS),
                    (LEAD_SECONDS, LEAD_SECONDS + 8))


def ours(scene: Scene) -> str:
    events = estimate("--events", scene.path)
    origin = estimate("--count", "1", scene.path)[0]["ref_pts"]
    if not scene.moves or len(events) != 2:
        return f"{len([event for event in events if event['event'] != 'motion_end'])} events"
    start, end = (event["pts"] - origin for event in events)
    return f"start after {start - scene.moves[0]:.2f} s, end {end - scene.moves[1] - QUIET_SECONDS:+.2f} s from the quiet time"


def theirs(scene: Scene) -> str:
    """With the packaged config, but for where the video comes from and that nothing is recorded or served."""
    probed = subprocess.check_output(["ffprobe", "-v", "quiet", "-show_streams", "-of", "json", scene.path])
    stream = json.loads(probed)["streams"][0]
    own = {"netcam_url": f"file://{scene.path}", "width": stream["width"], "height": stream["height"], "target_dir": ".",
           "log_file": f"{scene.path}.log", "movie_output": "off", "webcontrol_port": 0, "stream_port": 0,
           "netcam_params": f"capture_rate={stream['r_frame_rate'].split('/')[0]}"}
    packaged = Path("/etc/motion/motion.conf").read_text().splitlines()
    config = Path(f"{scene.path}.conf")
    config.write_text("\n".join([line for line in packaged if line.split(" ")[0] not in ("video_device", *own)]
                                + [f"{key} {value}" for key, value in own.items()]))
    log = Path(f"{scene.path}.log")
    log.write_text("")
    with subprocess.Popen(["motion", "-n", "-c", config], stderr=subprocess.DEVNULL) as motion:
        try:
            while ") connected" not in log.read_text():
                if motion.poll() is not None:
                    raise ChildProcessError(log.read_text())
                time.sleep(0.01)
            begun = time.monotonic()
            # It would start the file again at its end, and see the jump.
            while time.monotonic() < begun + float(stream["duration"]) - 0.5:
                if "starting event" in log.read_text():
                    return f"start after {time.monotonic() - begun - scene.moves[0]:.1f} s" if scene.moves else "an event"
                time.sleep(0.01)
            return "no event"
        finally:
            motion.kill()


def analysis_ms(scene: Scene) -> str:
    times: Any = json.loads(subprocess.check_output([BUILD / "bench/scene", scene.path]))
    return f"{times['median_ms']:.3f}, {times['p95_ms']:.3f}"


def camera_errors(picture: Any) -> str:
    errors = []
    for move, intruder in itertools.product(yard.MOVES.values(), (False, True)):
        clip = yard.film("moved.mp4", yard.filmed_with(move, picture, 14, intruder, (720, 1280)), lead=yard.RATE)
        errors += [abs(complex(record["camera"]["dx"] - move[0], record["camera"]["dy"] - move[1]))
                   for record in estimate(clip)[yard.RATE:]]
    misses = sum(error > 0.25 for error in errors)
    return f"mean {statistics.mean(errors):.3f}, worst {max(errors):.3f}; {misses} of {len(errors)} over 0.25"


def python_rate(clip: str) -> str:
    """The daemon gets the cheapest search, and nothing to decode."""
    daemon = Daemon("--socket", "mvecd.sock", "--method", "full", "--range", "1", "--loop", f"a={clip}", f"b={clip}")
    try:
        daemon.wait_until_listening()
        with contextlib.closing(mvec.fields(socket="mvecd.sock")) as fields:
            next(fields)
            count, start, cpu = 0, time.monotonic(), time.process_time()
            for count, field in enumerate(fields, 1):
                field.dx, field.dy
                if time.monotonic() > start + 3:
                    break
            return (f"{count / (time.monotonic() - start):,.0f} fields a second, which is all that came; "
                    f"{count / (time.process_time() - cpu):,.0f} for each second of its CPU time")
    finally:
        daemon.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="the tests' real clips, which also give the scenes a real background")
    corpus = parser.parse_args().corpus
    corpus = corpus and corpus.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("| Scene | mvecd | motion | Analysis, ms: median, p95 |\n|---|---|---|---|")
        filmed = list(make_scenes(corpus))
        with ThreadPoolExecutor(3) as pool:  # it plays in real time, and mostly waits
            peers = list(pool.map(theirs, filmed))
        for scene, peer in zip(filmed, peers):
            print(f"| {scene.name} | {ours(scene)} | {peer} | {analysis_ms(scene)} |", flush=True)
        picture = yard.first_frame(corpus / STREET, 1920, 1080) if corpus else yard.background(1920, 1080)
        print("\nThe camera's shift:", camera_errors(picture))
        print("Python at 720p:", python_rate(scenes.write_y4m("still.y4m", [yard.background(1280, 720)] * 200)))


if __name__ == "__main__":
    main()
