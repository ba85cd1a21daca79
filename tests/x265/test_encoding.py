"""mvec-x265, with the real daemon and the real x265, judged by FFmpeg's decoder."""
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import BUILD, PATIENCE, ffmpeg, run, wait_for

pytestmark = pytest.mark.skipif(not (BUILD / "mvec-x265").exists(), reason="built without libx265")

CHROMA_STEPS = {"420jpeg": (2, 2), "422": (1, 2), "444": (1, 1), "mono": None}


def y4m(frames, chroma="420jpeg"):
    """The header, and each frame."""
    height, width = frames[0].shape

    def colour(frame):
        steps = CHROMA_STEPS[chroma]
        return scenes.to_bytes(64 + frame[::steps[0], ::steps[1]] / 2) * 2 if steps else b""

    return [f"YUV4MPEG2 W{width} H{height} F30000:1001 Ip A4:3 C{chroma}\n".encode(),
            *(b"FRAME\n" + scenes.to_bytes(frame) + colour(frame) for frame in frames)]


def shaken(width, height, count, seed=1):
    """Jumps of up to 50 pixels, and a patch that goes its own way."""
    picture, patch, random = scenes.texture(width + 50, height + 50, seed), scenes.texture(24, 24, 9), np.random.default_rng(seed)
    frames = [picture[y:y + height, x:x + width].copy() for x, y in random.integers(0, 50, (count, 2))]
    for index, frame in enumerate(frames):
        frame[4:28, index % 8:index % 8 + 24] = patch
    return frames


def encode(video, *arguments, status=0):
    done = run("mvec-x265", *arguments, "--recon", "recon.yuv", "-", "-o", "out.hevc", input=b"".join(video))
    assert done.returncode == status, done.stderr
    return done


def expect_exact(video):
    """Returns the numbers of the keyframes."""
    decoded = ffmpeg("-xerror", "-i", "out.hevc", "-fps_mode", "passthrough", "-f", "rawvideo", "-")
    source = b"".join(frame[len("FRAME\n"):] for frame in video[1:])
    assert len(decoded) == len(source) and decoded == Path("recon.yuv").read_bytes()
    assert np.abs(np.frombuffer(decoded, np.uint8).astype(int) - np.frombuffer(source, np.uint8)).mean() < 6
    return [index for index, key in enumerate(probe("frame=key_frame")) if key == "1"]


def probe(entries):
    return subprocess.check_output(["ffprobe", "-v", "error", "-show_entries", entries, "-of", "default=nw=1:nk=1", "out.hevc"],
                                   text=True).split()


@pytest.mark.parametrize("width, height, quality", [(176, 144, "--qp=27"), (640, 360, "--crf=24"), (854, 480, "--qp=30"),
                                                    (34, 34, "--crf=18"), (98, 66, "--qp=0")])
def test_a_decoder_sees_the_reconstruction_across_keyframes_and_cuts(daemon, backend, width, height, quality):
    daemon("--backend", backend)
    video = y4m(scenes.panning(width, height, 9, 3, -2) + shaken(width, height, 13, seed=2))
    assert encode(video, quality, "--keyint", "10").stderr == ""
    keyframes = expect_exact(video)
    assert keyframes == [0, 9, 19] if width > 100 else max(np.diff([*keyframes, 22])) <= 10


@pytest.mark.parametrize("chroma, vectors", [("422", "daemon"), ("444", "daemon"), ("mono", "daemon"), ("420jpeg", "zero"),
                                             ("420jpeg", "random"), ("420jpeg", "none")])
def test_other_formats_and_the_controls_decode_too(daemon, chroma, vectors):
    if vectors != "none":
        daemon()
    video = y4m(scenes.panning(104, 72, 6, 3, -2), chroma)
    encode(video, "--vectors", vectors, "--qp", "25")
    assert expect_exact(video) == [0]
    assert probe("stream=sample_aspect_ratio,r_frame_rate") == ["4:3", "30000/1001"]


@pytest.mark.parametrize("quality, worse", [("--qp=27", "none"), ("--qp=27", "zero"), ("--crf=27", "zero")])
def test_the_vectors_are_what_saves_the_bits(daemon, quality, worse):
    daemon()
    video = y4m(shaken(352, 288, 12))
    encode(video, quality, "--vectors", worse)
    without = os.path.getsize("out.hevc")
    encode(video, quality)
    assert os.path.getsize("out.hevc") < 0.7 * without


@pytest.mark.parametrize("flags", ["--preset medium", "--preset veryfast --tune zerolatency --crf 22",
                                   "--preset fast --bitrate 400", "--preset slow --qp 25 --x265-params bframes=8:deblock=-1:-1"])
def test_other_presets_decode_too(daemon, backend, flags):
    daemon("--backend", backend)
    video = y4m(scenes.with_noise(scenes.panning(176, 144, 30, 3, -2), 2))
    assert encode(video, *flags.split()).stderr == ""
    expect_exact(video)
    assert ("B" in probe("frame=pict_type")) == ("zerolatency" not in flags)


def test_a_fixed_camera_is_left_to_the_lookahead_of_x265(daemon):
    daemon()
    frames = [scenes.texture(176, 144) for _ in range(12)]
    for index, frame in enumerate(frames):
        frame[20:44, 3 * index:3 * index + 24] = scenes.texture(24, 24, 9)
    encode(y4m(frames), "--vectors", "none")
    plain = Path("out.hevc").read_bytes()
    assert encode(y4m(frames), "--no-filter").stderr == "" and Path("out.hevc").read_bytes() == plain


def test_ten_bits_stay_ten_bits(daemon):
    daemon()
    video = ffmpeg("-f", "lavfi", "-i", "testsrc2=s=128x96", "-frames:v", "12", "-pix_fmt", "yuv420p10le", "-strict", "-1", "-f",
                   "yuv4mpegpipe", "-")
    encode([video], "--preset", "fast", "--qp", "10")
    decoded, source = (ffmpeg("-i", path, "-f", "rawvideo", "-", input=video) for path in ("out.hevc", "-"))
    assert probe("stream=pix_fmt") == ["yuv420p10le"] and decoded == Path("recon.yuv").read_bytes()
    assert np.abs(np.frombuffer(decoded, "<i2") - np.frombuffer(source, "<i2")).mean() < 4


@pytest.mark.parametrize("is_violent, noise", [(False, 2), (False, 10), (True, 2)])
def test_the_filter_stays_out_of_violent_motion_but_not_of_heavy_noise(daemon, is_violent, noise):
    daemon()
    frames = shaken(160, 96, 40) if is_violent else [scenes.texture(160, 96)] * 40
    video = y4m(scenes.with_noise(frames, noise))
    encode(video, "--preset", "medium", "--no-filter")
    unfiltered = Path("out.hevc").read_bytes()
    encode(video, "--preset", "medium")
    assert (Path("out.hevc").read_bytes() == unfiltered) == is_violent


def test_noise_is_not_taken_for_cut_after_cut(daemon):
    daemon()
    video = y4m(scenes.with_noise([np.full((96, 128), 40.0)] * 30, 3))
    encode(video, "--qp", "25")
    assert expect_exact(video) == [0]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_without_its_daemon_it_says_so_and_finishes_the_stream(daemon, how):
    server = daemon()
    video = y4m(shaken(176, 144, 30))
    with subprocess.Popen([BUILD / "mvec-x265", "--qp", "25", "--recon", "recon.yuv", "-", "-o", "out.hevc"],
                          stdin=subprocess.PIPE, stderr=subprocess.PIPE) as encoder:
        encoder.stdin.write(b"".join(video[:13]))
        encoder.stdin.flush()
        wait_for(lambda: os.path.exists("recon.yuv") and os.path.getsize("recon.yuv") > 5 * len(video[1]))
        server.process.send_signal(how)
        server.process.wait(PATIENCE)
        _, errors = encoder.communicate(b"".join(video[13:]), PATIENCE)
    assert encoder.returncode == 0 and errors.count(b"\n") == 2 and b"without the filter" in errors
    searching = next(line for line in errors.splitlines() if b"x265's own search" in line)
    assert int(searching.split(b"lost the daemon at frame ")[1].split(b":")[0]) in expect_exact(video)


def test_a_cut_short_input_fails_after_its_whole_frames(daemon):
    daemon()
    video = y4m(scenes.panning(64, 64, 7, 1, 0))
    assert "cut short" in encode([*video, video[1][:-1]], status=1).stderr
    expect_exact(video)


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b"\0\0\0 ftypisom", "not Y4M"),
    (b"YUV4MPEG2 W64\n", "height"),
    (b"YUV4MPEG2 W64 H99999999999\n", "height"),
    (b"YUV4MPEG2 W32 H64\n", "32x64"),
    (b"YUV4MPEG2 W7680 H7680\n", "7680x7680"),
    (b"YUV4MPEG2 W65 H64\n", "odd"),
    (b"YUV4MPEG2 W64 H64 C420p16\n", "10"),
    (b"YUV4MPEG2 W64 H64 F25\n", "frame rate"),
    (b"YUV4MPEG2 W64 H64\n", "no frames"),
    (b"YUV4MPEG2 W64 H64\nPICTURE\n", "FRAME"),
])
def test_bad_input_is_named(content, cause):
    assert cause in encode([content], "--vectors", "none", status=1).stderr


@pytest.mark.parametrize("arguments, status, cause", [
    ("in.y4m", 2, "-o OUTPUT"),
    ("in.y4m -o out --qp 52", 2, "--qp"),
    ("in.y4m -o out --crf nan", 2, "--crf"),
    ("in.y4m -o out --qp 20 --crf 20", 2, "choose one"),
    ("in.y4m -o out --vectors good", 2, "daemon|none|zero"),
    ("in.y4m -o out --frob", 2, "--frob"),
    ("in.y4m -o out --preset quick", 2, "ultrafast|"),
    ("in.y4m -o out --x265-params frob=1", 1, "no parameter 'frob'"),
    ("in.y4m -o out.MP4", 1, "raw HEVC"),
    ("in.y4m -o out --recon out.y4m", 1, "raw planes"),
    ("in.y4m -o out --recon in.y4m --vectors none", 1, "different files"),
    ("absent.y4m -o out", 1, "absent.y4m"),
    ("in.y4m -o out", 1, "is mvecd running?"),
    ("in.y4m -o ./in.y4m --vectors none", 1, "different files"),
    ("in.y4m -o /dev/full --vectors none", 1, "No space"),
])
def test_a_mistake_is_named_and_costs_no_file(arguments, status, cause):
    content = b"".join(y4m(scenes.panning(64, 64, 2, 1, 0)))
    for name in ("in.y4m", "out"):
        Path(name).write_bytes(content)
    done = run("mvec-x265", *arguments.split())
    assert done.returncode == status and done.stderr.count(cause) == 1
    assert Path("in.y4m").read_bytes() == Path("out").read_bytes() == content
