"""The tutorial's commands, from the clip to the first event."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from programs import BUILD, PATIENCE, SOURCE, needs


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", (SOURCE / "docs/tutorial.md").read_text(), re.S)


def shape(line):
    """The exact figures depend on the release of FFmpeg that made the clip."""
    return re.sub(r" *[-+]?[\d.]+", "N", line)


@pytest.mark.slow
def test_it_prints_lines_like_those_that_it_shows(daemon):
    needs("ffmpeg")
    _, estimate, render, start, watch = blocks("sh")
    summary, events = blocks("text")

    def shell(script):
        return subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}, check=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, timeout=PATIENCE).stdout.splitlines()

    assert shape(shell(estimate)[59]) == shape(summary.strip())
    shell(render)
    assert Path("zone.png").read_bytes().startswith(b"\x89PNG")
    Path("mvecd.conf").write_text(blocks("ini")[0])
    daemon(*re.search(r"mvecd (.*) &", start)[1].split())
    assert [shape(line) for line in shell(watch)[-2:]] == [shape(line) for line in events.splitlines()]
