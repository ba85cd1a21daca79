import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import BUILD, estimate, ffmpeg, motion, mvec, records


def expect_refusal(name, cause, **options):
    done = mvec("estimate", "--json", name, status=1, **options)
    assert ("standard input" if name == "-" else name) in done.stderr and cause in done.stderr
    return records(done.stdout)


@pytest.mark.parametrize("name, content, cause", [
    ("missing.mp4", None, "No such file"),
    (".", None, "directory"),
    ("empty.mp4", b"", "empty"),
    ("noise.mp4", np.random.default_rng(1).bytes(50000), "not a video"),
    ("notes.txt", b"Only words here.\n" * 2000, "no video"),
    ("header.y4m", b"YUV4MPEG2 W8 H8 F25:1 Cmono\n", "no frame"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_the_message_names_the_input_and_the_cause(name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    assert expect_refusal(name, cause) == []


def test_empty_standard_input():
    expect_refusal("-", "empty", input=b"")


def test_sound_with_cover_art_is_not_video():
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", "-f", "lavfi", "-i", "testsrc=d=0.04", "-map", "0", "-map", "1", "-c:v", "png",
           "-disposition:v", "attached_pic", "song.flac")
    expect_refusal("song.flac", "no video")


def test_a_closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        expect_refusal(f"rtsp://127.0.0.1:{unused.getsockname()[1]}/a", "Connection refused")


@pytest.mark.parametrize("suffix", ["y4m", "mp4", "mkv", "avi", "ts", "flv"])
def test_a_truncated_file_delivers_what_it_has(suffix, long_clip):
    ffmpeg("-i", long_clip, "-frames:v", "40", "-r", "25", "-pix_fmt", "yuv420p", "-bf", "0", "-g", "5", "-movflags", "faststart",
           f"whole.{suffix}")
    whole = Path(f"whole.{suffix}").read_bytes()
    Path(f"cut.{suffix}").write_bytes(whole[:len(whole) * 3 // 4 + 1])
    found = expect_refusal(f"cut.{suffix}", "truncated")
    assert len(found) > 10 and motion(found[:-1]) == motion(estimate(f"whole.{suffix}"))[:len(found) - 1]


def test_an_mp4_that_lost_its_index(long_clip):
    ffmpeg("-i", long_clip, "cut.mp4")
    os.truncate("cut.mp4", os.path.getsize("cut.mp4") // 2)
    expect_refusal("cut.mp4", "truncated (moov atom not found)")


@pytest.mark.parametrize("size", ["32769 H16", "16 H32769", "8192 H4096", "7680 H4321", "16000 H16000"])
def test_a_declared_size_past_the_limit(size):
    header = f"YUV4MPEG2 W{size} F25:1 Cmono\nFRAME\n".encode()
    expect_refusal("-", f"a frame of {size.replace(' H', 'x')} is larger than the limit of 7680x4320", input=header)


def encode_flat(width, height, count, *arguments):
    return ffmpeg("-f", "lavfi", "-i", f"color=s={width}x{height}", "-frames:v", str(count), *arguments, "-")


@pytest.mark.parametrize("codec", [("-preset", "ultrafast", "-f", "h264"), ("-f", "mjpeg")], ids=lambda codec: codec[-1])
def test_a_size_past_the_limit_in_mid_stream(codec):
    Path("grows").write_bytes(encode_flat(64, 64, 5, *codec) + encode_flat(8192, 4096, 1, *codec))
    assert len(expect_refusal("grows", "8192x4096 is larger than the limit")) >= 2


def test_no_memory_is_taken_for_a_frame_past_the_limit():
    def peak_kib(name):
        process = subprocess.Popen([BUILD / "mvec", "estimate", "--backend", "cpu", name], stderr=subprocess.DEVNULL)
        return os.wait4(process.pid, 0)[2].ru_maxrss

    Path("huge.264").write_bytes(encode_flat(12000, 9000, 1, "-preset", "ultrafast", "-f", "h264"))
    expect_refusal("huge.264", "is larger than the limit")
    one_plane_kib = 12000 * 9000 // 1024
    assert peak_kib("huge.264") < peak_kib(scenes.write_y4m("tiny.y4m", [np.zeros((8, 8))])) + one_plane_kib
