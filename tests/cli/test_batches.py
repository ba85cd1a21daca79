"""mvec estimate on parts of files, on many files at once, and into NumPy's arrays."""
import csv

import numpy as np
import pytest

import scenes
from programs import configured, estimate, ffmpeg, motion, mvec


def needs_zip():
    if not configured("ZIP_LIBS"):
        pytest.skip("built without libzip")


@pytest.mark.parametrize("name, codec", [("in.mp4", "libx264"), ("in.ts", "libx264"), ("in.mkv", "libx265"), ("in.avi", "mpeg4"),
                                         ("in.h264", "libx264")])
def test_a_part_has_the_fields_that_the_whole_has_there(name, codec):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=96x64:r=25:d=5", "-c:v", codec, "-g", "20", "-bf", "2", "-x265-params",
           "log-level=none", name)
    whole = [field["sad"] for field in estimate(name)]
    assert [field["sad"] for field in estimate("--start", "2.4", "--end", "3.2", name)] == whole[59:79]
    assert [field["sad"] for field in estimate("--start", "4", name)] == whole[99:]
    assert [field["sad"] for field in estimate("--end", "0.2", name)] == whole[:4]


def test_a_part_that_cannot_be_is_named(clip):
    assert "start" in mvec("estimate", "--start", "3", "--end", "2", clip, status=2).stderr
    assert "start" in mvec("estimate", "--start", "30", clip, status=1).stderr


def test_many_files_give_what_each_gives_alone_and_a_bad_one_costs_no_other(backend):
    names = [f"clip{number}.y4m" for number in range(40)]
    for number, name in enumerate(names):
        scenes.write_y4m(name, scenes.panning(48 + number, 40, 2 + number % 4, number % 5, 1))
    done = mvec("estimate", "--backend", backend, "--csv", *names[:9], "absent.mp4", *names[9:], status=1)
    assert done.stderr.count("absent.mp4") == 1 and {row["stream"] for row in csv.DictReader(done.stdout.split())} == set(names)
    found = estimate("--backend", backend, *names)
    for name in names[::7]:
        assert motion([field for field in found if field["stream"] == name]) == motion(estimate(name))


def test_arrays_hold_what_the_records_do(clip):
    needs_zip()
    flags = "--block", "2", "--subpel", "16", "--confidence", "--occlusion"
    wanted = estimate(*flags, clip)
    mvec("estimate", *flags, "--npz", "out.npz", clip)
    arrays = np.load("out.npz")
    assert arrays["dx"].shape == (11, 32, 48) and arrays["frame"].tolist() == list(range(1, 12))
    for key in ("dx", "dy", "sad", "confidence", "occlusion"):
        assert arrays[key].reshape(11, -1).tolist() == [field[key] for field in wanted]


def test_several_inputs_get_an_archive_each(clip):
    needs_zip()
    scenes.write_y4m("other.y4m", scenes.panning(64, 48, 3, 1, 0))
    mvec("estimate", "--npz", "arrays", clip, "other.y4m")
    assert [np.load(f"arrays/{name}.npz")["dx"].shape for name in ("clip", "other")] == [(11, 4, 6), (2, 3, 4)]
    for directory in "fresh/", "fresh":  # as when a pattern matches only one file
        mvec("estimate", "--npz", directory, "other.y4m")
        assert np.load("fresh/other.npz")["dx"].shape == (2, 3, 4)
