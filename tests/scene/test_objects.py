"""Objects, their ids, anchors and lines."""
import numpy as np
import pytest

import figures
import tracking
import yard
from figures import Figure
from programs import corpus, estimate, ffmpeg, mvec

RATE = 10
MIDDLE = "--line=door=0.5,0 0.5,1"


def objects_in(clip, *options):
    return estimate("--objects", *options, clip)


def ids_on(figure, tracks, first, last, least=0.6):
    """The ids of the objects that fit the figure in those seconds; None where none does."""
    return {next((number for number, box in tracks[frame].items() if tracking.overlap(box, figure.box(frame / RATE)) >= least),
                 None) for frame in range(round(first * RATE), round(last * RATE))}


def all_ids(tracks):
    return {number for boxes in tracks.values() for number in boxes}


def crossings(clip, *options):
    return [event for event in estimate("--events", *options, clip) if event["event"] == "line_cross"]


@pytest.mark.parametrize("size, grain", [((40, 96), 0.6), ((40, 96), 0), ((160, 100), 0)], ids=["textured", "plain", "large"])
def test_one_thing_is_one_object_with_a_box_round_all_of_it(size, grain):
    figure = Figure([(0, -size[0] - 20, 130), (5, 430 - size[0], 130)], size, grain=grain)
    found = objects_in(figures.film([figure], 5), "--zone=near=0.5,0 1,0 1,1 0.5,1", "--zone=sky=0,0 1,0 1,0.2")
    tracks = tracking.tracks_of(found)
    assert found[0]["objects"] == [] and ids_on(figure, tracks, 2.5, 5, least=0.75) == all_ids(tracks) == {1}
    last, = found[-1]["objects"]
    assert (last["vx"], last["vy"]) == pytest.approx((90, 0), abs=9) and last["age"] == pytest.approx(4.6, abs=0.3)
    assert last["zones"] == ["near"] and found[10]["objects"][0]["zones"] == []


def test_two_that_cross_keep_their_ids():
    one, other = Figure([(0, -60, 100), (6, 420, 100)]), Figure([(0, 500, 120), (6, 20, 120)], level=210, seed=3)
    tracks = tracking.tracks_of(objects_in(figures.film([one, other], 6)))
    ids = [ids_on(figure, tracks, 1.5, 3) | ids_on(figure, tracks, 4.5, 6) for figure in (one, other)]
    assert sorted(map(sorted, ids)) == [[1], [2]] and all_ids(tracks) == {1, 2}


def test_one_that_stops_keeps_its_id_while_its_event_ends():
    figure = Figure([(0, -60, 100), (3, 200, 100), (8, 200, 100), (10, 400, 100)], grain=0)
    clip = figures.film([figure], 10)
    found = objects_in(clip)
    assert ids_on(figure, tracking.tracks_of(found), 1.5, 10) == {1} and found[60]["objects"][0]["vx"] == 0
    assert [(event["event"], event["object"]) for event in estimate("--events", "--objects", clip)] == [
        ("motion_start", 1), ("motion_end", 1)] * 2


def test_one_that_passes_behind_a_post_keeps_its_id():
    figure, post = Figure([(0, -60, 100), (6, 420, 100)]), Figure([(0, 220, 0)], (56, 272), 200, 0.2)
    tracks = tracking.tracks_of(objects_in(figures.film([figure, post], 6)))
    assert ids_on(figure, tracks, 1.5, 2.8) == ids_on(figure, tracks, 5.2, 6) == all_ids(tracks) == {1}


def test_one_that_was_there_from_the_start_leaves_no_ghost():
    figure = Figure([(2, 60, 130), (6, 400, 130)])
    found = objects_in(figures.film([figure], 6))
    assert len(ids_on(figure, tracking.tracks_of(found), 4, 6) - {None}) == 1
    assert [len(record["objects"]) for record in found[40:]] == [1] * 19


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("scene", ["light_switch", "exposure", "shake"])
def test_light_and_shake_make_no_object(scene):
    assert not all_ids(tracking.tracks_of(objects_in(yard.HARMLESS[scene]("scene.ts", yard.background(320, 180)))))


def test_small_frames_get_small_blocks_unless_they_are_given(clip):
    for options, block in [([], 16), (["--objects"], 8), ([MIDDLE], 8), (["--objects", "--block=16"], 16)]:
        record = estimate(*options, clip)[0]
        assert record["block"] == block and ("objects" in record) == ("--objects" in options)
    assert objects_in(yard.film("large.mp4", [yard.background(1280, 720)] * 2))[0]["block"] == 16


def test_an_anchor_tests_a_zone_at_one_point():
    """The figure's head is in the upper zone, its middle in neither, and its feet in the lower."""
    clip = figures.film([Figure([(0, -60, 100), (3, 200, 100)])], 3)
    zones = "--zone=head=0,0 1,0 1,0.45 0,0.45", "--zone=feet=0,0.65 1,0.65 1,1 0,1"
    for options, wanted in [([], {"head", "feet"}), (["--anchor=bottom"], {"feet"}), (["--anchor=center"], set()),
                            (["--anchor=bottom", "--zone=head.anchor=any"], {"head", "feet"})]:
        assert {event["zone"] for event in estimate("--events", *zones, *options, clip)} == wanted
        assert set(objects_in(clip, *zones, *options)[-1]["objects"][0]["zones"]) == wanted


def test_a_line_counts_each_crossing_once_however_it_dithers():
    dithering = [(3 + i / 2, 220 + 6 * (-1) ** i, 100) for i in range(6)]
    clip = figures.film([Figure([(0, -60, 100), *dithering, (7, 360, 100), (10, 60, 100)])], 10)
    found = crossings(clip, MIDDLE, "--line=backwards=0.5,1 0.5,0", "--line=too short=0.5,0 0.5,0.2")
    assert [(event["line"], event["side"], event["object"]) for event in found] == [
        ("door", "left", 1), ("backwards", "right", 1), ("backwards", "left", 1), ("door", "right", 1)]
    assert "line_cross of door to its left  " in mvec("estimate", "--events", MIDDLE, clip).stdout


@pytest.mark.parametrize("scene, wanted", [
    ([Figure([(0, -200, 100), (6, 400, 100)], (180, 80)), Figure([(0, 150, 0)], (20, 272), 200, 0.2)], ["left"]),
    ([Figure([(0, -60, 100), (3, 250, 100), (6, -60, 100)])], ["left", "right"]),
    ([Figure([(0, -100, 60), (6, 400, 60)], (90, 40)), Figure([(0, -100, 200), (2, 67, 108), (6, 400, 108)], (90, 40), 210)],
     ["left", "left"]),
    ([Figure([(0, -140, 100), (2, 60, 100), (22, 60, 100), (25, 360, 100)], (120, 50), grain=0)], ["left"]),
], ids=["a lorry behind a post", "a sharp turn", "two that close up", "a wait at a red light"])
def test_each_is_counted_once(scene, wanted):
    assert [event["side"] for event in crossings(figures.film(scene, scene[0].stops[-1][0]), MIDDLE)] == wanted


def test_many_specks_do_not_crowd_out_a_walker():
    y, x = np.ogrid[:360, :640]
    specks, phases = (x % 32 < 8) & (y % 24 < 8) & (y < 220), 6.3 * yard.blotches((360, 640), 32, 1)
    backgrounds = (160 + 80 * specks * np.sin(phases + 1.3 * i) for i in range(40))
    clip = yard.film("clip.mp4", figures.staged(backgrounds, [Figure([(0, -60, 255), (4, 440, 255)])], RATE), rate=RATE)
    assert len(crossings(clip, MIDDLE)) == 1


def test_no_crossing_is_lost_when_many_come_at_once():
    five = [Figure([(0, -60, top), (3, 330, top)], (40, 24)) for top in range(8, 260, 56)]
    lines = [f"--line={i}=0.5,0 0.5,1" for i in range(8)]
    assert len(crossings(figures.film(five, 3, picture=np.full((272, 480), 160.0)), *lines)) == 40


@pytest.mark.parametrize("points, cause", [("0,0", "exactly 2 points"), ("0,0 1,0 1,1", "exactly 2 points"),
                                           ("0.5,0.5 0.5,0.5", "two points are the same"), ("0,0 640,0", "not a fraction")])
def test_a_bad_line_is_named(points, cause):
    error = mvec("estimate", f"--line=door={points}", "clip.mp4", status=2).stderr
    assert "line 'door'" in error and cause in error


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("rate, speed", [(1, 5), (1, 80), (2, 80), (5, 5), (25, 5), (60, 5), (60, 80)])
def test_a_walker_is_one_event_at_any_rate_and_speed(rate, speed):
    seconds = 8 if speed == 5 else 4
    clip = figures.film([Figure([(0, 20, 100), (seconds, 20 + speed * seconds, 100)])], seconds, rate,
                        0.5 * yard.background(384, 224) + 80)
    start, end = estimate("--events", clip)
    assert abs(start["direction"] - 180) > 135 and end["reason"] == "interrupted"


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("scene, top, level", [(yard.water, 220, 190), (yard.flag, 50, 50), (yard.leaves, 50, 190)],
                         ids=["water", "flag", "leaves"])
def test_what_waves_falls_quiet_and_hides_no_walker(monkeypatch, scene, top, level):
    monkeypatch.setattr(yard, "COUNT", 13 * yard.RATE)
    frames = figures.staged(scene(yard.background()), [Figure([(9, -50, top), (13, 350, top)], level=level)], yard.RATE)
    *early, (start, end) = np.array(tracking.spans(estimate("--events", yard.film("clip.mp4", frames)))) / yard.RATE
    assert all(span[1] < 6 for span in early) and 9 < start < 10 and end > 12.9


@pytest.mark.sweep
@pytest.mark.parametrize("size, block", [("160x120", "8"), ("320x240", "16"), ("640x480", "16")])
def test_a_real_tree_falls_quiet_and_hides_no_man(size, block):
    """He comes in at frame 242, and is gone by 260. With only 10x8 blocks, it is chance whether his coming is seen."""
    ffmpeg("-i", corpus("../events/waving_trees.mp4"), "-s", size, "-preset", "veryfast", "-bf", "0", "-threads", "1", "clip.mp4")
    late = [span for span in tracking.spans(estimate("--events", "--block", block, "clip.mp4")) if span[1] > 48]
    assert 242 <= late[0][0] <= 247 and 258 < late[-1][1] <= 272


@pytest.mark.slow
@pytest.mark.sweep
def test_real_people_are_found_and_followed():
    found = objects_in(corpus("vtest_576p_msmpeg4.avi"), "--count=300")
    boxes, tracks = tracking.score(tracking.vtest_truth(), tracking.tracks_of(found))
    assert boxes >= 0.82 and tracks >= 0.6


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("name, line, frames, wanted", tracking.COUNTS[:2], ids=["people", "vehicles"])
def test_real_people_and_vehicles_are_counted(name, line, frames, wanted):
    assert tracking.count(crossings(corpus(name), f"--line=a={line}"), frames) == pytest.approx(wanted, rel=0.1, abs=1)
