"""What raises an event with the default settings, and what zones and their rules change."""
import itertools
import re
import json
from pathlib import Path

import numpy as np
import pytest

import scenes
import yard
from programs import corpus, estimate, mvec, run

HALF_A_SECOND, QUIET = yard.RATE / 2, 2 * yard.RATE


def events(*arguments):
    return estimate("--events", *arguments)


def assert_one_episode(found, first, last):
    start, end = found
    assert (start["event"], end["event"], end["reason"]) == ("motion_start", "motion_end", "quiet")
    assert 0 < start["frame"] - first <= HALF_A_SECOND and abs(end["frame"] - last - QUIET) <= HALF_A_SECOND
    assert end["duration"] == pytest.approx((last - start["frame"]) / yard.RATE, abs=0.5)


def velocity_of(event):
    return event["speed"] * np.exp(1j * np.radians(event["direction"]))


@pytest.mark.sweep
@pytest.mark.parametrize("scene", [pytest.param(name, marks=[pytest.mark.slow] * ("shake" in name or "noise" in name))
                                   for name in yard.HARMLESS])
def test_what_goes_nowhere_is_no_event(scene):
    assert events(yard.HARMLESS[scene]("scene.ts", yard.background())) == []


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("scene", [yard.flicker, yard.leaves], ids=["flicker", "leaves"])
def test_nor_is_it_where_the_walls_and_the_tree_are_larger(scene):
    assert events(yard.film("scene.ts", itertools.islice(scene(yard.background(1280, 720)), 40))) == []


@pytest.mark.sweep
def test_a_small_slow_thing_in_720p(backend):
    clip = yard.film("clip.mp4", yard.crossing(yard.background(1280, 720), first=5, last=30, count=90))
    found = events("--backend", backend, clip)
    assert_one_episode(found, 5, 30)
    box, left = found[0]["box"], 384 + found[0]["frame"] - 5
    assert abs(velocity_of(found[0]) - 25) < 4 and found[0]["zone"] == "all"
    assert [box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]] == pytest.approx(
        [left, 432, left + 32, 464], abs=16)


@pytest.mark.sweep
@pytest.mark.parametrize("pace", [1, 3])
def test_a_plain_thing_on_rough_ground(pace, backend):
    frames = yard.crossing(yard.background(), velocity=(pace, 0), first=5, last=30, count=90, grain=0)
    found = events("--backend", backend, yard.film("clip.mp4", frames))
    assert_one_episode(found, 5, 30)
    assert velocity_of(found[0]) == pytest.approx(pace * yard.RATE, rel=0.2)


def test_a_thing_that_falls_as_fast_as_rain_is_still_a_thing():
    frames = yard.crossing(yard.background(), (96, 96), (0.4, -0.2), (0, 20), 2, 20, 20)
    assert events(yard.film("clip.mp4", frames))[0]["direction"] == pytest.approx(90, abs=5)


@pytest.mark.sweep
def test_a_lost_packet_does_not_hide_a_walker():
    frames = yard.crossing(yard.background(), (48, 96), (0.1, 0.5), (3, 0), 5, 90)
    whole = Path(yard.film("clip.ts", frames, keyframes=200)).read_bytes()
    lost = len(whole) // 188 // 5 * 188
    Path("clip.ts").write_bytes(whole[:lost] + whole[lost + 7 * 188:])
    assert estimate("clip.ts")[60]["suspect"]
    assert_one_episode(events("clip.ts"), 5, 90)


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("weather", ["night", "shake", "rain"])
def test_a_walker_is_seen_in_bad_conditions(weather):
    picture, random = yard.background(), np.random.default_rng(1)
    frames = yard.crossing(picture, (48, 96), (0.3, 0.5), (2, 1), 10, 40, 100)
    frames = {"night": lambda: (0.25 * frame + random.normal(0, 6, frame.shape) for frame in frames),
              "shake": lambda: yard.shaken(frames),
              "rain": lambda: (frame + wet - picture for frame, wet in zip(frames, yard.rain(picture)))}[weather]()
    found = events(yard.film("clip.mp4", frames))
    assert_one_episode(found, 10, 40)
    assert abs(velocity_of(found[0]) - (50 + 25j)) < 10


@pytest.mark.parametrize("start, first", [(0, 0), (-0.9, 10)], ids=["there from the start", "driving in"])
def test_a_lorry_that_fills_the_frame_is_an_event(start, first):
    clip = yard.film("clip.mp4", yard.crossing(yard.background(320, 180), (288, 160), (start, 0.05), (6, 0), first, 50, 50))
    found = events(clip)
    assert [event["event"] for event in found] == ["motion_start", "motion_end"] and found[1]["reason"] == "interrupted"
    assert found[0]["frame"] - first <= HALF_A_SECOND and all(abs(velocity_of(event) - 150) < 15 for event in found)


def test_a_moving_mount_has_its_own_motion_taken_out():
    picture = yard.background(800, 480)

    def panning(frames):
        return (yard.viewed(frame, -100 + 2.6 * i, 0.5 * i, shape=(288, 480)) for i, frame in enumerate(frames))

    empty = yard.film("empty.mp4", panning([picture] * 40))
    assert events("--mount", "moving", empty) == [] and events(empty)
    for velocity in (0, 2), (3, 0):
        busy = yard.film("busy.mp4", panning(yard.crossing(picture, (64, 64), (0.35, 0.5), velocity, 5, 40, 40)))
        assert abs(velocity_of(events("--mount", "moving", busy)[0]) - yard.RATE * complex(*velocity)) < 8


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    """For a second and a half, a small thing goes right at 50 px/s in the upper left, and a large one up at 100 on the right."""
    frames = yard.crossing(scenes.texture(480, 320), (32, 32), (0.1, 0.2), (2, 0), 0, 38, 60)
    large = scenes.texture(96, 96, 5)
    return yard.film(tmp_path_factory.mktemp("traffic") / "clip.mp4",
                     (yard.pasted(frame, large, 340, 200 - 4 * min(i, 38)) for i, frame in enumerate(frames)))


LEFT, RIGHT = "0,0 0.5,0 0.5,1 0,1", "0.5,0 1,0 1,1 0.5,1"


@pytest.mark.parametrize("options, wanted", [
    ([], {"all": 270}),
    ([f"--zone=left={LEFT}", f"--zone=the right={RIGHT}", "--zone=floor=0,0.6 0.5,0.6 0.5,1"], {"left": 0, "the right": 270}),
    ([f"--mask={RIGHT}"], {"all": 0}),
    ([f"--zone=left={LEFT}", "--mask=tree=0,0 0.4,0 0.4,0.5 0,0.5"], {}),
    (["--zone=wire=0.6,0.401 0.99,0.401 0.99,0.403"], {"wire": 270}),
    (["--zone=notched=0,0 1,0 1,0.1 0.05,0.1 0.05,0.98 1,0.98 1,1 0,1"], {}),
    (["--direction=right"], {"all": 0}),
    (["--direction=down"], {}),
    (["--min-size=80", f"--zone=left={LEFT}", f"--zone=right={RIGHT}"], {"right": 270}),
    (["--min-speed=200", f"--zone=a={LEFT}", "--zone=a.min_speed=40", f"--zone=b={LEFT}", "--zone=b.min-speed=60"], {"a": 0}),
    (["--min-travel=100", f"--zone=left={LEFT}", f"--zone=right={RIGHT}"], {"right": 270}),
    (["--min-duration=2"], {}),
], ids=str)
def test_zones_masks_and_rules(traffic, options, wanted):
    found = events(*options, traffic)
    starts = {event["zone"]: event["direction"] for event in found if event["event"] == "motion_start"}
    assert {zone: 90 * round(direction / 90) % 360 for zone, direction in starts.items()} == wanted
    assert sorted(event["zone"] for event in found if event["event"] == "motion_end") == sorted(wanted)


def test_the_times_can_be_set(traffic):
    start, end = events("--min-duration=1", "--quiet-time=0.4", traffic)
    assert (start["frame"], start["pts"], end["frame"], end["reason"]) == (25, 1, 48, "quiet")
    for options in ["--distance=3"], ["--max-fps=5"]:
        assert events(*options, traffic)[0]["speed"] == pytest.approx(100, abs=5)
    assert "frame 8  0.32 s  motion_start in all  " in (text := mvec("estimate", "--events", traffic).stdout)
    assert re.search("going up at (99|100|101) px/s", text) and text.endswith("(interrupted)\n")


@pytest.mark.parametrize("name, rate", [("vtest_576p_msmpeg4.avi", 10), ("highway_cctv_240p_mpeg4.avi", 25)])
def test_real_people_and_cars(name, rate):
    """Both clips are busy from end to end, so they are frozen after eight seconds."""
    video = yard.frozen(corpus(name), 8, 4, "clip.mp4")
    start, end = events(video)
    assert start["frame"] <= rate / 2 and end["reason"] == "quiet" and abs(end["frame"] / rate - 10) <= 0.5


def test_a_real_car_park_has_events_only_for_its_three_passings():
    """The frames where cars come into view are model-labelled. The camera trembles, and its exposure swings."""
    starts = [event["frame"] for event in events(corpus("cars_432p_h264.mp4")) if event["event"] == "motion_start"]
    assert [0 < start - seen <= 6 for start, seen in zip(starts, [55, 180, 315], strict=True)] == [True] * 3


@pytest.mark.parametrize("line, cause", [
    ("zone.gate = 0,0 1,1", "zone 'gate': it needs at least 3 corners"),
    ("zone.gate =", "at least 3 corners"),
    ("zone.gate = 0,0 640,0 640,360", "'640' is not a fraction of the frame from 0 to 1"),
    ("zone.gate = 0,0 50%,0 1,1", "'50%' is not a fraction"),
    ("zone.gate = 0,0 nan,0 1,1", "'nan' is not a fraction"),
    ("mask = 0,0 1,0 1", "mask 'mask': its last corner has an x and no y"),
    ("zone.gate = 0,0 1,0 0,1 1,1", "its sides from corners 2 and 4 cross"),
    ("zone.gate = 0,0 0.5,0.5 1,1", "its corners lie on one line"),
    ("zone.gate = " + "0,0 " * 33, "at most 32 corners"),
    ("zone." + "g" * 64 + " = 0,0 1,0 1,1", "1 to 63 bytes"),
    ("zone.gate.min_sped = 3", "did you mean 'min_speed'?"),
    ("zone.gate.block = 8", "unknown key of a zone"),
    ("zone.gate.direction = north", "direction must be any|right|down|left|up"),
    ("zone.gate.min_speed = 3", "zone 'gate' has rules, but no corners"),
    ("min_duration =", "min_duration must be a number"),
])
def test_a_bad_zone_is_named_with_its_line(tmp_path, line, cause):
    (tmp_path / "mvecd.conf").write_text(f"[stream yard]\nurl = clip.mp4\n{line}\n")
    done = run("mvecd", "--check", "--config", "mvecd.conf")
    assert done.returncode == 1 and cause in done.stderr
    assert done.stderr.startswith("mvecd.conf:1: " if "no corners" in cause else "mvecd.conf:3: ")


@pytest.mark.parametrize("corners", ["0,0 .5,0 0.5,1", "0,0,0.5,0,0.5,1", "(0, 0), (0.5, 0), (0.5, 1)", "[[0,0],[0.5,0],[0.5,1]]",
                                     "0,0;0.5,0;0.5,1", '"0,0 ; 0.5,0 ; 0.5,1" ; quoted'])
def test_corners_may_be_typed_in_many_ways(daemon, tmp_path, corners):
    (tmp_path / "mvecd.conf").write_text(
        f"[defaults]\nmin_size = 20\n[stream yard]\nZone.Front door.quiet-time = 5\nurl = a\nzone.Front door = {corners}\n")
    daemon("--config", "mvecd.conf")
    assert json.loads(mvec("status", "--json").stdout)["streams"][0]["options"]["zone"] == {"Front door": {
        "corners": [[0, 0], [0.5, 0], [0.5, 1]], "min_size": 20, "min_speed": 0, "min_travel": None, "min_duration": 0.3,
        "anchor": "any", "direction": "any", "quiet_time": 5}}
