"""Which frames are analysed, and against which."""
import numpy as np
import pytest

import scenes
from programs import estimate, ffmpeg, motion
from protocol_client import Client, fields


def frames_and_references(found):
    return [(record["frame"], record["ref"]) for record in found]


def test_a_distance_shows_a_slow_mover(backend):
    picture = scenes.texture(128, 96)
    video = scenes.write_y4m("slow.y4m", [scenes.shifted(picture, i / 16, 0) for i in range(20)])
    assert np.median(estimate(video)[0]["dx"]) == 0
    found = estimate("--backend", backend, "--distance", "16", video)
    assert frames_and_references(found) == [(16, 0), (17, 1), (18, 2), (19, 3)]
    assert [np.median(record["dx"]) for record in found] == [1] * 4
    assert found[1]["ref_pts"] == 0.04


@pytest.mark.parametrize("options, wanted", [
    ("--max-fps 5", [(5, 0), (10, 5)]),
    ("--max-fps 12.5", [(i, i - 2) for i in range(2, 12, 2)]),
    ("--max-fps 10", [(3, 0), (5, 3), (8, 5), (10, 8)]),
    ("--max-fps 25", [(i, i - 1) for i in range(1, 12)]),
    ("--max-fps 12.5 --distance 3", [(i, i - 4) for i in range(4, 12, 2)]),
])
def test_a_cap_skips_frames_and_names_the_reference_that_was_used(clip, options, wanted):
    found = estimate(*options.split(), clip)
    assert frames_and_references(found) == wanted
    assert [np.median(record["dx"]) for record in found] == [3 * (frame - ref) for frame, ref in wanted]
    assert not found[-1]["dropped"]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("cap", ["3", "10", "12.5"])
def test_leaving_unreferenced_frames_undecoded_changes_no_field(daemon, backend, codec, cap):
    ffmpeg("-i", "-", "-pix_fmt", "yuv420p", "-c:v", codec, "-x264-params", "b-adapt=0", "-x265-params",
           "b-adapt=0:log-level=error", "clip.mp4", input=scenes.y4m(scenes.panning(192, 160, 120, 1, 0)))
    ffmpeg("-i", "clip.mp4", "whole.y4m")
    wanted = motion(estimate("--max-fps", cap, "whole.y4m"))
    assert motion(estimate("--backend", backend, "--max-fps", cap, "clip.mp4")) == wanted
    server = daemon("--backend", backend, "--max-fps", cap, "yard=clip.mp4")
    assert motion(fields(Client().subscribe().until("end"))) == wanted
    assert [server.stream("yard")[key] for key in ("frames", "dropped")] == [120, 0]


def test_the_daemon_gives_what_estimate_gives_with_the_same_options(daemon, clip, backend):
    daemon("--backend", backend)
    client = Client()
    options = {"preset": "accurate", "block": 4, "subpel": 2, "confidence": True, "distance": 2, "max_fps": 12.5,
               "lambda": 3, "activity": True}
    assert "result" in client.request("add", name="a", url=clip, options=options)
    found = fields(client.subscribe("a").until("end"))
    flags = "--backend scalar --preset accurate --block 4 --subpel 2 --confidence --distance 2 --max-fps 12.5"
    flags += " --lambda 3 --activity"
    wanted = estimate(*flags.split(), clip)
    assert len(found) == 5 and motion(found) == motion(wanted)
    for plane in ("confidence", "activity"):
        assert [field[plane] for field in found] == [record[plane] for record in wanted]
