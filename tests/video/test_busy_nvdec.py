"""A camera that finds NVDEC busy as it starts."""
from fractions import Fraction

import pytest

import footage
from programs import BUILD, run
from servers import RtspCamera

pytestmark = pytest.mark.skipif(not (BUILD / "tests/video/busy_broker").exists(), reason="built without cmocka")


def read_in_full(camera, frames=1, first_wait=0, later_wait=0):
    done = run("tests/video/busy_broker", camera.url, str(frames), str(first_wait), str(later_wait))
    assert not done.stderr
    return done.stdout.splitlines()


def read(camera, **options):
    return [line.partition(":")[0] for line in read_in_full(camera, **options)]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("timing, rate", [("5", 5), ("30000/1001", 30), ("90000", 0)])
def test_it_gives_its_size_and_frame_rate_before_a_frame_is_decoded(keep, codec, timing, rate):
    ticks = {"h264": 2, "hevc": 1}[codec] * Fraction(timing)
    frames = footage.pan(codec, (160, 90), options=("-bsf:v", f"{codec}_metadata=tick_rate={ticks}"))
    lines = read_in_full(keep(RtspCamera(frames, codec)), frames=12)
    assert lines[0] == f"starting: {160 * 90} pixels at {rate}"
    assert f"running: {160 * 90} pixels at {rate}" in lines


def test_it_waits_once_and_then_starts_in_software_though_the_next_answer_is_slow(keep):
    assert read(keep(RtspCamera()), first_wait=0.3, later_wait=0.25) == ["starting", "running", "frame"]


def test_a_long_wait_is_not_blamed_on_a_camera_with_intra_refresh(keep):
    frames = footage.pan(options=("-x264-params", "aud=1:keyint=8:scenecut=0:intra-refresh=1:repeat-headers=1"))
    assert read(keep(RtspCamera(frames[8:])), first_wait=14) == ["starting, fixed", "frame"]


@pytest.mark.parametrize("b_frames, later_claims", [(0, 3), (2, 0)])
def test_it_asks_again_at_a_cra_keyframe_unless_moving_there_could_lose_frames(keep, b_frames, later_claims):
    lines = read(keep(RtspCamera(footage.pan("hevc", options=footage.open_gop(b_frames)), "hevc")), frames=30)
    assert [line for line in lines if line != "frame"] == ["starting"] + ["running"] * later_claims


def test_one_that_begins_with_a_cra_keyframe_does_not_count_on_moving_later(keep):
    assert read(keep(RtspCamera(footage.pan("hevc", options=footage.open_gop(0))[8:], "hevc"))) == ["starting, fixed", "frame"]
