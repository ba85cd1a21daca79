"""Sequences of images."""
import subprocess
from pathlib import Path

import pytest

import scenes
from programs import BUILD, PATIENCE, estimate, ffmpeg, motion, mvec, records


def write_images(names):
    """Returns the same frames as a video."""
    clip = scenes.write_y4m("clip.y4m", scenes.panning(64, 48, len(names), 2, 1))
    ffmpeg("-i", clip, "-start_number", "0", "made-%d.png")
    for number, name in enumerate(names):
        Path(name).parent.mkdir(exist_ok=True)
        Path(f"made-{number}.png").rename(name)
    return clip


@pytest.mark.parametrize("pattern, names", [
    ("frame%04d.png", [f"frame{number:04}.png" for number in range(100, 105)]),
    ("frame%02d.png", [f"frame{number:02}.png" for number in (7, 8, 20, 99, 100)]),
    ("100%%/%d.png", [f"100%/{1798230540000 + 40 * number}.png" for number in range(5)]),
    ("frame*.png", [f"frame{number}.png" for number in (1, 2, 9, 10, 11)]),
    ("[yard]/frame?.png", [f"[yard]/frame{letter}.png" for letter in "abcde"]),
])
def test_a_pattern_gives_all_its_images_in_order(pattern, names):
    clip = write_images(names)
    Path("frame0100-notes.png.txt").write_text("not an image")
    found = estimate(pattern)
    assert motion(found) == motion(estimate(clip)) and [field["pts"] for field in found] == [0.04, 0.08, 0.12, 0.16]


def test_ffmpegs_options_still_apply():
    write_images([f"{number}.png" for number in range(5)])
    assert [field["pts"] for field in estimate("--ffmpeg=framerate=2", "%d.png")] == [0.5, 1, 1.5, 2]
    assert len(estimate("--ffmpeg=start_number=2", "%d.png")) == 2
    assert len(estimate("--ffmpeg=pattern_type=glob", "*.png")) == 4
    with subprocess.Popen([BUILD / "mvec", "estimate", "--ffmpeg=loop=1", "%d.png"], stdout=subprocess.PIPE) as reader:
        assert all(reader.stdout.readline() for _ in range(10))
        reader.kill()


def test_a_pattern_that_matches_is_shown_whole():
    write_images([f"yard/cam@2x_{number}.png" for number in range(2)])
    assert estimate("yard/cam@2x_%d.png")[0]["stream"] == "yard/cam@2x_%d.png"


@pytest.mark.parametrize("follow", [False, True])
def test_images_that_appear_meanwhile_are_read_or_reported(daemon, follow):
    clip = write_images([f"{number}.png" for number in range(4)] + ["later/4.png", "later/5.png"])
    server = daemon("--timeout=3", *["--follow"] * follow, "a=%d.png")
    server.wait_for_state("a", "waiting")
    for number in 4, 5:
        Path(f"later/{number}.png").rename(f"{number}.png")
    watcher = subprocess.run([BUILD / "mvec", "watch", "--json"], capture_output=True, timeout=PATIENCE)
    assert motion(records(watcher.stdout)) == motion(estimate(clip))[:5 if follow else 3]
    assert ("still growing" in server.log()) != follow


@pytest.mark.parametrize("arguments, cause", [
    (["1.png"], "takes two frames"), (["1*.png"], "takes two frames"), (["--distance=3", "%d.png"], "it takes 4"),
    (["--max-fps=0.1", "%d.png"], "max_fps leaves only one"),
    (["frame%d.png"], "none matches"), (["*.y4m"], "must match images"), (["*"], "different kinds"),
])
def test_what_gives_no_motion_says_why(arguments, cause):
    write_images(["1.png", "2.png", "3.png"])
    assert cause in mvec("estimate", *arguments, status=1).stderr


def test_an_empty_image_is_named():
    write_images(["1.png", "2.png", "3.png", "4.png"])
    Path("3.png").write_bytes(b"")
    assert "at 3.png" in mvec("estimate", "%d.png", status=1).stderr
