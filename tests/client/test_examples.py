"""The programs in examples/."""
import os
import re
import subprocess
import sys

import scenes
from programs import PATIENCE, SOURCE, run


def test_the_encoder_prints_what_the_manual_says(daemon):
    daemon()
    assert run("examples/encoder").stdout == (SOURCE / "docs/encoders.md").read_text().split("```text\n")[1].split("```")[0]


def test_the_subscriber_prints_each_frame(daemon, clip):
    daemon("--method=full", f"yard={clip}")
    done = run("examples/subscriber", "yard")
    assert done.returncode == 0 and done.stdout.splitlines() == [
        f"yard frame {frame}: 24 of 24 blocks move; the centre came from (3, -2)" for frame in range(1, 12)]
    done = run("examples/subscriber", "gate")
    assert (done.returncode, done.stderr) == (1, "there is no stream named 'gate'\n")


def test_the_python_one_prints_a_start_and_its_end(daemon):
    daemon("yard=" + scenes.write_y4m("pan.y4m", scenes.panning(192, 128, 60, 2, 0), rate=25))
    printed = subprocess.check_output([sys.executable, "-B", SOURCE / "examples/events.py", "yard"], text=True, timeout=PATIENCE,
                                      env=os.environ | {"PYTHONPATH": str(SOURCE / "python")})
    assert re.fullmatch(r"yard: motion in zone all at 50 pixels a second\nyard: it lasted \d\.\d s\n", printed)
