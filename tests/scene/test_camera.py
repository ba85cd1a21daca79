"""The camera's motion, and cuts."""
import numpy as np
import pytest

import scenes
import yard
from programs import corpus, estimate


@pytest.fixture(params=["generated", "vtest_576p_msmpeg4.avi", "street_1080p_h264.264"])
def picture(request):
    return yard.background(768, 576) if request.param == "generated" else yard.first_frame(corpus(request.param), 768, 576)


@pytest.mark.parametrize("intruder", [False, True], ids=["alone", "with 30% moving otherwise"])
def test_the_fit_is_right_to_a_quarter_of_a_pixel(picture, intruder):
    for name, move in yard.MOVES.items():
        # So few frames get a camera's quality only at a higher rate.
        clip = yard.film("clip.mp4", yard.filmed_with(move, picture, 6, intruder), squeeze=0.25)
        for record in estimate(clip) + (estimate("--method=full", "--range=32", clip) if name == "pan" else []):
            camera = record["camera"]
            assert np.hypot(camera["dx"] - move[0], camera["dy"] - move[1]) <= 0.25 and not record["cut"], name
            assert abs(camera["scale"] - move[2]) <= 0.002 and abs(camera["angle"] - move[3]) <= 0.1, name


def test_a_thing_with_more_detail_than_the_background_is_not_taken_for_it():
    picture = scenes.texture(768, 576)
    picture[:, 205:563] = 128
    for record in estimate(yard.film("clip.mp4", yard.filmed_with((1.5, 0, 1, 0), picture, 4, True), squeeze=0.25)):
        assert (record["camera"]["dx"], record["camera"]["dy"]) == pytest.approx((1.5, 0), abs=0.2)


def test_a_blank_picture_tells_nothing():
    assert [(record["camera"], record["cut"]) for record in estimate("-", input=scenes.y4m([np.full((64, 64), 90)] * 2))] == [
        (None, False)]


def cuts_in(*arguments):
    return [record["frame"] for record in estimate("--events", *arguments) if record["event"] == "cut"]


@pytest.mark.parametrize("options", [[], ["--block", "8"], ["--method", "full"], ["--distance", "3"]], ids=str)
def test_a_cut_marks_the_first_frame_of_each_shot(options, backend):
    shots = [yard.background(320, 240), scenes.texture(320, 240, 5), yard.background(320, 240, 9)[::-1]]
    clip = yard.film("clip.mp4", [np.roll(shot, 2 * i, 1) for shot in shots for i in range(10)])
    found = estimate("--backend", backend, *options, clip)
    assert [(record["frame"], record["camera"]) for record in found if record["cut"]] == [(10, None), (20, None)]
    assert cuts_in(*options, clip) == [10, 20]


@pytest.mark.parametrize("bars", [((0, 0), (0, 0)), ((70, 70), (0, 0)), ((0, 0), (90, 90)), ((6, 6), (0, 0))], ids=str)
def test_black_bars_hide_no_cut_and_a_shot_may_last_one_frame(bars):
    shots = [np.pad(scenes.texture(320, 180, seed), bars, constant_values=16) for seed in (1, 1, 1, 2, 3, 3, 3, 4, 4)]
    assert cuts_in(yard.film("clip.mp4", shots)) == [3, 4, 7]


def test_a_whip_pan_and_a_light_in_the_pitch_dark_are_no_cuts():
    picture = yard.background()
    assert cuts_in(yard.film("pan.mp4", [np.roll(picture, 80 * max(0, i - 5), 1) for i in range(20)])) == []
    assert cuts_in(yard.film("light.mp4", [picture * (i // 5 % 2) + 8 for i in range(15)], noise=4)) == []


def test_the_corpus_has_cuts_only_in_the_bikes_clip():
    found = {clip.name: cuts_in(clip) for clip in corpus("").iterdir()}
    assert found.pop("bikes_cuts_h264.mp4") == yard.BIKES_CUTS
    assert list(found.values()) == [[]] * 9
