"""Video that repeats its pictures gives the results of the video that does not."""
import itertools

import numpy as np
import pytest

import scenes
import yard
from programs import corpus, estimate, ffmpeg

SPEED = 48


def events(*arguments):
    return estimate("--events", *arguments)


def walker(rate, seconds=8):
    """Walks from the second second to the fifth."""
    frames = yard.crossing(yard.background(384, 224), (48, 96), (0.1, 0.5), (SPEED / rate, 0), round(2 * rate), round(5 * rate),
                           round(seconds * rate))
    return yard.film("plain.mp4", frames, rate=rate)


def assert_alike(found, wanted, seconds=0.1):
    for key in "event", "reason":
        assert [event.get(key) for event in found] == [event.get(key) for event in wanted]
    assert [event["pts"] for event in found] == pytest.approx([event["pts"] for event in wanted], abs=seconds)


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("rate", [2, 5, 10, 12.5, 15, 20, 24])
def test_a_walker_has_the_same_event(rate):
    wanted = events(walker(rate))
    start, end = found = events(yard.repeated("plain.mp4"))
    assert_alike(found, wanted)
    assert start["speed"] == pytest.approx(SPEED, rel=0.25) and start["box"] == pytest.approx(wanted[0]["box"], abs=16)
    assert end["reason"] == "quiet" and end["pts"] == pytest.approx(7, abs=0.15)
    assert end["duration"] == pytest.approx(wanted[1]["duration"], abs=0.15)


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("option", ["--max-fps=15", "--max-fps=10", "--max-fps=7", "--distance=3", "--block=8", "--mount=moving"])
def test_other_options_keep_the_event(option):
    start, end = events(option, yard.repeated(walker(5)))
    assert (start["pts"], end["pts"]) == pytest.approx((2.4, 7), abs=0.25)
    assert end["speed"] == pytest.approx(SPEED, rel=0.25)


@pytest.mark.sweep
@pytest.mark.parametrize("quality, keyframes", [(0, 250), (38, 5), (30, 1)], ids=["exact", "coarse", "all keyframes"])
def test_a_repeat_may_be_exact_or_far_from_it(quality, keyframes):
    wanted = events(walker(5))
    assert len(wanted) == 2
    assert_alike(events(yard.repeated("plain.mp4", quality=quality, keyframes=keyframes)), wanted)


def test_a_quiet_time_below_the_hold_does_not_split_the_event():
    start, end = events("--quiet-time=0.2", yard.repeated(walker(2)))
    assert (start["pts"], end["pts"]) == pytest.approx((3, 5.5), abs=0.1)


def test_a_pause_is_not_taken_for_repeats():
    """The thing is still for a second before it sets out."""
    frames = yard.crossing(yard.background(384, 224), (48, 96), (0.1, 0.5), (2, 0), 25, 50, 110)
    start, end = events(yard.film("clip.mp4", frames, noise=0))
    assert (start["frame"], end["frame"]) == (33, 100) and start["speed"] == pytest.approx(50, abs=3)


def test_a_small_thing_is_followed_when_a_large_one_stops():
    small = yard.crossing(yard.background(), (32, 32), (0.05, 0.7), (2, 0), 20, 60, 60)
    large = scenes.texture(380, 340, 5)
    clip = yard.film("clip.mp4", (yard.pasted(frame, large, 170 + 4 * min(i, 20), 10) for i, frame in enumerate(small)))
    assert events("--zone=left=0,0 0.25,0 0.25,1 0,1", clip)[0]["frame"] <= 30


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("scene", [yard.night_noise, yard.rain, yard.steady_rain, yard.flicker, yard.leaves, yard.shake,
                                   yard.light_switch], ids=lambda scene: scene.__name__)
@pytest.mark.parametrize("stride", [2, 5])
def test_what_goes_nowhere_is_still_no_event(scene, stride):
    frames = itertools.islice(scene(yard.background()), 0, 100, stride)
    assert events(yard.repeated(yard.film("plain.mp4", frames, rate=yard.RATE / stride), quality=23, keyframes=25)) == []


def test_a_moving_mount_has_its_own_motion_taken_out():
    frames = yard.crossing(yard.background(800, 480), (64, 64), (0.35, 0.5), (0, 8), 2, 10, 10)
    panning = (yard.viewed(frame, -100 + 10 * i, shape=(288, 480)) for i, frame in enumerate(frames))
    plain = yard.film("plain.mp4", panning, rate=5)
    start = events("--mount=moving", yard.repeated(plain))[0]
    assert (start["speed"], start["direction"]) == pytest.approx((40, 90), abs=8)
    shifts = [record["camera"]["dx"] for record in estimate("repeated.mp4")]
    assert shifts[:24] == pytest.approx([0, 0, 0, 0, 0, 10] * 4, abs=0.25)


def test_a_run_of_unrelated_pictures_is_motion_and_a_slide_show_is_cuts():
    pictures = [scenes.texture(320, 180, seed) for seed in range(8)]
    assert [event["pts"] for event in events(yard.repeated(yard.film("run.mp4", pictures, rate=10)))] == pytest.approx([0.1, 0.2])
    assert [event["pts"] for event in events(yard.repeated(yard.film("slides.mp4", pictures, rate=1)))] == [*range(1, 8)]


@pytest.mark.parametrize("name", ["vtest_576p_msmpeg4.avi", "highway_cctv_240p_mpeg4.avi"])
def test_real_people_and_cars(name):
    ffmpeg("-i", yard.frozen(corpus(name), 4, 3, "clip.mp4"), "-vf", "fps=5", "-preset", "veryfast", "plain.mp4")
    wanted = events("plain.mp4")
    assert [event["event"] for event in wanted] == ["motion_start", "motion_end"]
    found = events(yard.repeated("plain.mp4"))
    assert_alike(found[:1], wanted[:1], 0.21)
    # A slow object counts as moving for half a second more, and in that time a keyframe can pass for another step.
    assert_alike(found, wanted, 0.51)


def test_a_clock_in_a_still_picture_neither_starts_nor_prolongs_an_event():
    frames = yard.crossing(yard.background(384, 224), (48, 96), (0.1, 0.5), (2, 0), 100, 130, 250)
    digits = [20 + 220 * np.kron(np.random.default_rng(second).integers(2, size=(5, 6)), np.ones((5, 5))) for second in range(10)]
    start, end = events(yard.film("clip.mp4", (yard.pasted(frame, digits[i // 25], 330, 8) for i, frame in enumerate(frames))))
    assert 100 < start["frame"] <= 110 and end["frame"] == 180
