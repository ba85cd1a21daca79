"""Real video, if $MVEC_CORPUS names a directory with clips/, odd/ and a table of them, SOURCES-video.md."""
import os
import re
from pathlib import Path

import pytest

from programs import estimate, motion, mvec, records

CORPUS = Path(os.environ.get("MVEC_CORPUS", "/nonexistent")).resolve()


def listed_videos():
    if not CORPUS.exists():
        return [pytest.param(*[None] * 5, marks=pytest.mark.skip(reason="MVEC_CORPUS is not set"))]
    return re.findall(r"^\| `(.+?)` \| (\d+)x(\d+) \| \w+ \| (\d+) \| (.*?) \|", (CORPUS / "SOURCES-video.md").read_text(), re.M)


@pytest.mark.parametrize("name, width, height, frames, remarks", listed_videos(), ids=lambda value: str(value)[:30])
def test_every_frame_with_a_reference_has_a_record(name, width, height, frames, remarks):
    without_reference = {0, *map(int, re.findall(r"(\d+): \d+x\d+", remarks))}
    found = estimate("--method", "full", "--block", "32", "--range", "1", CORPUS / name)
    assert [record["frame"] for record in found] == [i for i in range(int(frames)) if i not in without_reference]
    assert (found[0]["width"], found[0]["height"]) == (int(width), int(height))
    assert found[0]["rotation"] == (90 if "-90 degrees" in remarks else 0)


@pytest.mark.skipif(not CORPUS.exists(), reason="MVEC_CORPUS is not set")
@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
@pytest.mark.parametrize("method", ["full", "pyramid"])
def test_the_daemon_serves_four_sizes_at_once_as_the_scalar_backend_would(daemon, backend, method):
    names = ["carphone_qcif_h264.mp4", "foreman_cif_h264.264", "vtest_576p_msmpeg4.avi", "bbb_720p_h264.mp4"]
    daemon("--backend", backend, "--method", method, *(f"{name}={CORPUS / 'clips' / name}" for name in names))
    found = records(mvec("watch", "--json").stdout)
    for name in names:
        wanted = estimate("--backend", "scalar", "--method", method, CORPUS / "clips" / name)
        assert len(wanted) > 100 and motion(record for record in found if record["stream"] == name) == motion(wanted)
