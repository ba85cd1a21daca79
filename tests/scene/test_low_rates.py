"""Cuts and false alarms when much happens between one frame and the next."""
import numpy as np
import pytest

import scenes
import yard
from programs import corpus, estimate

RATES = [0.5, 1, 2, 5]


def cuts_in(*arguments):
    return [record["frame"] for record in estimate(*arguments) if record["cut"]]


def passing_cars():
    """The road has next to no detail, and the exposure gives way to each car."""
    road = 90 + (scenes.texture(640, 360) - 128) / 20
    yield road
    for seed in range(3):
        car = 60 + scenes.texture(130, 220, 5 + seed)
        yield yard.pasted(0.7 * road, car, 80 + 170 * seed, 200)
        yield yard.pasted(0.6 * road, car, 80 + 170 * seed, -40)
        yield road


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("rate", RATES)
def test_cars_on_a_bare_road_are_no_cuts(rate):
    clip = yard.film("clip.mp4", passing_cars(), rate=rate, noise=1, squeeze=0.2)
    assert cuts_in(clip) == [] and cuts_in(yard.repeated(clip, rate=10, quality=20)) == []


@pytest.mark.parametrize("options", [[], ["--block=8"], ["--block=32"], ["--method=full"]], ids=str)
def test_a_lorry_that_hides_most_of_the_view_is_no_cut(options):
    picture = scenes.texture(640, 360)
    frames = [picture, yard.pasted(picture, 1.5 * scenes.texture(460, 360, 5) - 64, 180, 0), picture]
    assert cuts_in(*options, yard.film("clip.mp4", frames, rate=1)) == []


@pytest.mark.parametrize("dx, dy", [(150, 0), (-230, 20), (0, 130), (170, -90)])
def test_a_pan_beyond_the_range_is_no_cut(dx, dy):
    picture = scenes.texture(1600, 900)
    frames = [yard.viewed(picture, dx * i, dy * i, shape=(272, 480)) for i in range(-2, 3)]
    assert cuts_in(yard.film("clip.mp4", frames, rate=2)) == []


def test_at_a_full_rate_a_jump_to_a_view_that_overlaps_is_a_cut():
    picture = scenes.texture(1000, 272)
    assert cuts_in(yard.film("clip.mp4", [picture[:, 2 * i + 200 * (i >= 5):][:, :480] for i in range(10)])) == [5]


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("captioned", [False, True], ids=["plain", "captioned"])
def test_each_cut_between_panning_shots_is_found(rate, captioned):
    """At the lowest rate, each frame that is analysed is of a new shot."""
    shots = [yard.background(800, 272), *(scenes.texture(800, 272, seed) for seed in range(5, 9))]
    frames = [shot[:, 12 * i:][:, :480] for shot in shots for i in range(20)]
    caption = 20 + 220 * (yard.blotches((20, 160), 2, 1) > 0.5)
    clip = yard.film("clip.mp4", (yard.pasted(frame, caption, 12, 24) if captioned else frame for frame in frames), rate=10)
    assert cuts_in(f"--max-fps={rate}", clip) == [20, 40, 60, 80]


@pytest.mark.parametrize("rate", RATES)
def test_real_cars_are_no_cuts_and_real_cuts_are_found(rate):
    assert cuts_in(f"--max-fps={rate}", corpus("cars_432p_h264.mp4")) == []
    found = estimate(f"--max-fps={rate}", corpus("bikes_cuts_h264.mp4"))
    assert [record["cut"] for record in found] == [
        bool(np.ptp(np.searchsorted(yard.BIKES_CUTS, [record["ref"], record["frame"]], "right"))) for record in found]


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("rate", [4, 8])
def test_rolling_bands_of_light_are_no_event(rate):
    assert estimate("--events", f"--max-fps={rate}", yard.film("clip.ts", yard.flicker(yard.background()))) == []
