"""`make bench` works from end to end. No figure is judged, as they depend on the machine."""
import subprocess
import sys
from pathlib import Path

import pytest

import footage
from programs import BUILD, PATIENCE, records

SUITE = Path(__file__).parents[2] / "bench/suite.py"


def bench(*arguments):
    return subprocess.run([sys.executable, "-B", SUITE, BUILD, "--backend", "cpu", *arguments], capture_output=True, text=True,
                          timeout=5 * PATIENCE)


@pytest.mark.slow
def test_the_daemon_is_measured_beside_its_baselines():
    Path("my camera.h264").write_bytes(b"".join(footage.pan()))
    done = bench("--json", "--clip", "my camera.h264", "--cameras", "2", "--seconds", "1", "--only", "search", "throughput",
                 "cameras", "contexts", "filter", "subscribers", "json")
    assert done.returncode == 0 and done.stderr == "search: skipped, as it needs a GPU\n", done.stderr
    device, *rows = records(done.stdout)
    assert device["backend"] == "cpu"
    assert [row["part"] for row in rows] == [*["throughput"] * 3, *["cameras"] * 11, *["contexts"] * 12, "filter", "subscribers",
                                             "json"]
    for row in rows:
        if row["unit"] == "cameras":
            delays = [row["detail"][f"from_{origin}"]["p50"] for origin in ("decoder", "arrival", "camera")]
            assert row["detail"]["fields"] > 0 and 0 < delays[0] <= delays[1] < delays[2]
        else:
            assert row["value"] > 0, row


def test_a_recording_that_cannot_be_used_is_named():
    done = bench("--clip", "absent.mp4")
    assert done.returncode == 1 and "absent.mp4" in done.stderr and "Traceback" not in done.stderr
