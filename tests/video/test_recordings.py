"""Files that are still being written, or that were cut out of a stream."""
import os
import subprocess
import threading
from pathlib import Path

import pytest

import footage
import scenes
from programs import BUILD, PATIENCE, estimate, ffmpeg, motion, mvec, records

FORMATS = {"ts": ["mpegts"], "mkv": ["matroska"], "mp4": ["mp4", "-movflags", "frag_keyframe+empty_moov"]}


def recording(suffix):
    if suffix == "y4m":
        return scenes.y4m(scenes.panning(64, 48, footage.COUNT, 1, 0))
    return footage.remux(footage.pan(), "h264", *FORMATS[suffix])


@pytest.mark.parametrize("suffix", [*FORMATS, "y4m"])
def test_follow_reads_on_until_the_writer_has_gone(suffix):
    whole = recording(suffix)
    with open(f"a.{suffix}", "wb", buffering=0) as file:
        reader = subprocess.Popen([BUILD / "mvec", "estimate", "--json", "--follow", "--timeout=1", "--ffmpeg=analyzeduration=1",
                                   file.name], stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
        file.write(whole[:len(whole) * 3 // 4])
        early = reader.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            reader.wait(1.5)
        file.write(whole[len(whole) * 3 // 4:])
    rest, errors = reader.communicate(timeout=PATIENCE)
    assert (reader.returncode, errors) == (0, b"") and motion(records(early + rest)) == motion(estimate(file.name))


def test_follow_reads_a_finished_file_whose_index_is_at_its_end(long_clip):
    ffmpeg("-i", long_clip, "-qp", "5", "a.mp4")
    assert motion(estimate("--follow", "--timeout=0.1", "a.mp4")) == motion(estimate("a.mp4"))


@pytest.mark.parametrize("suffix", [*FORMATS, "y4m"])
def test_without_follow_the_end_says_that_it_was_growing(suffix):
    whole, done = recording(suffix), threading.Event()

    def write():
        for byte in whole[len(whole) // 2:]:
            with open(name, "ab") as file:
                file.write(bytes([byte]))
            if done.wait(0.05):
                return

    Path(name := f"a.{suffix}").write_bytes(whole[:len(whole) // 2])
    with open(name, "ab"):
        (writer := threading.Thread(target=write)).start()
        try:
            result = mvec("estimate", name, status=1)
        finally:
            done.set()
            writer.join()
    assert result.stdout and "still growing" in result.stderr and "follow = yes" in result.stderr


def test_a_file_that_is_only_held_open_gets_a_warning():
    with open("a.ts", "wb", buffering=0) as file:
        file.write(recording("ts"))
        assert "may still be growing" in mvec("estimate", "a.ts").stderr
        assert "has stopped growing" in mvec("estimate", "--follow", "--timeout=0.1", "a.ts").stderr
    assert mvec("estimate", "a.ts").stderr == ""


@pytest.mark.parametrize("m2ts", ["0", "1"])
@pytest.mark.parametrize("cut", [1, 100, 1000])
def test_a_transport_stream_may_begin_in_mid_packet(m2ts, cut):
    whole = footage.remux(footage.pan(), "h264", "mpegts", "-mpegts_m2ts_mode", m2ts)
    Path("a.ts").write_bytes(whole[cut:])
    for found in estimate("a.ts"), estimate("-", input=whole[cut:]):
        footage.assert_sound(found)
        assert len(found) >= footage.COUNT - 1 - 8 * 2
    Path("a.ts").write_bytes(whole[cut:-50])
    os.utime("a.ts", (0, 0))
    assert "truncated" in mvec("estimate", "a.ts", status=1).stderr


def test_an_unfinished_mp4_is_not_sent_to_follow(long_clip):
    ffmpeg("-i", long_clip, "whole.mp4")
    with open("a.mp4", "wb", buffering=0) as file:
        file.write(Path("whole.mp4").read_bytes().split(b"moov")[0][:-4])
        errors = mvec("estimate", "a.mp4", status=1).stderr
    assert "still being written" in errors and "follow" not in errors
