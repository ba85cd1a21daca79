"""mvecdenoise in real pipelines."""
import contextlib
import subprocess
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import BUILD, PATIENCE, build_lock, configured, ffmpeg, mvec, needs, skip_if_emulated, wait_for

PLUGIN = BUILD / ".libs/libgstmvec.so"
FRAME_NS = 40_000_000


@pytest.fixture(autouse=True)
def plugin():
    skip_if_emulated("this machine's GStreamer cannot load the element")
    with build_lock(shared=True):
        if not PLUGIN.exists() or configured("SANITIZE"):
            pytest.skip("built without GStreamer, or with a sanitizer that GStreamer lacks")
        yield


@pytest.fixture
def gst():
    gi = pytest.importorskip("gi")
    gi.require_version("Gst", "1.0")
    from gi.repository import Gst
    Gst.init(None)
    Gst.Plugin.load_file(str(PLUGIN))
    return Gst


def launch(pipeline):
    needs("gst-launch-1.0")
    return subprocess.run(["gst-launch-1.0", "-q", f"--gst-plugin-load={PLUGIN}", *pipeline.split()], capture_output=True,
                          text=True, timeout=PATIENCE)


@contextlib.contextmanager
def playing(gst, description):
    pipeline = gst.parse_launch(f"{description} ! appsink name=sink sync=false max-buffers=1")
    pipeline.set_state(gst.State.PLAYING)
    try:
        yield pipeline
    finally:
        pipeline.set_state(gst.State.NULL)


def pull(pipeline):
    """A frame's number and its bytes, or None at the end."""
    sample = pipeline.get_by_name("sink").emit("try-pull-sample", int(PATIENCE * 1e9))
    buffer = sample and sample.get_buffer()
    return buffer and (round(buffer.pts / FRAME_NS), buffer.extract_dup(0, buffer.get_size()))


def push(gst, pipeline, number, frame):
    buffer = gst.Buffer.new_wrapped(scenes.to_bytes(frame))
    buffer.pts = number * FRAME_NS
    caps = gst.Caps.from_string(f"video/x-raw,format=GRAY8,width={frame.shape[1]},height={frame.shape[0]},framerate=25/1")
    pipeline.get_by_name("source").emit("push-sample", gst.Sample.new(buffer, caps, None, None))


def noisy(width, count):
    return scenes.with_noise(scenes.panning(width, 64, count, 2, 1), 5)


@pytest.mark.parametrize("ours, ffmpegs", [("I420", "yuv420p"), ("NV12", "yuv420p"), ("I422_10LE", "yuv422p10le")])
def test_it_gives_what_the_command_gives(daemon, ours, ffmpegs):
    daemon()
    layout = "nv12" if ours == "NV12" else ffmpegs
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=96x64,noise=alls=12:allf=t", "-frames:v", "9", "-pix_fmt", ffmpegs, "-strict", "-1",
           "in.y4m")
    ffmpeg("-i", "in.y4m", "-pix_fmt", layout, "-f", "rawvideo", "in.raw")
    mvec("denoise", "in.y4m", "-o", "wanted.y4m")
    done = launch(f"filesrc location=in.raw ! rawvideoparse width=96 height=64 format={ours.lower().replace('_', '-')} ! "
                  "mvecdenoise ! filesink location=out.raw")
    assert done.returncode == 0, done.stderr
    assert Path("in.raw").read_bytes() != Path("out.raw").read_bytes() == ffmpeg("-i", "wanted.y4m", "-pix_fmt", layout, "-f",
                                                                                 "rawvideo", "-")


@pytest.mark.parametrize("live", ["false", "true"])
def test_it_feeds_x264enc(daemon, live):
    daemon()
    done = launch(f"videotestsrc num-buffers=15 is-live={live} ! video/x-raw,format=I420,width=130,height=98 ! mvecdenoise ! "
                  "x264enc ! matroskamux ! filesink location=out.mkv")
    assert done.returncode == 0, done.stderr
    assert len(ffmpeg("-i", "out.mkv", "-fps_mode", "passthrough", "-pix_fmt", "gray", "-f", "rawvideo", "-")) == 15 * 130 * 98


def test_a_daemon_that_was_named_and_is_not_there_is_an_error_before_any_frame(gst):
    element = gst.parse_launch("mvecdenoise socket=absent.sock")
    assert element.set_state(gst.State.PAUSED) == gst.StateChangeReturn.FAILURE
    element.set_state(gst.State.NULL)
    done = launch("videotestsrc num-buffers=3 ! mvecdenoise socket=absent.sock ! fakesink")
    assert done.returncode != 0 and "absent.sock" in done.stderr


def test_after_a_seek_nothing_comes_from_before_it(daemon, gst):
    daemon()
    with playing(gst, "videotestsrc ! video/x-raw,format=I420,width=96,height=64,framerate=25/1 ! mvecdenoise") as line:
        assert [pull(line)[0] for _ in range(4)] == [0, 1, 2, 3]
        for start in (100, 10):
            assert line.seek(1, gst.Format.TIME, gst.SeekFlags.FLUSH, gst.SeekType.SET, start * FRAME_NS, gst.SeekType.NONE, 0)
            assert [pull(line)[0] for _ in range(12)] == list(range(start, start + 12))


def test_no_frame_is_lost_when_the_size_changes(daemon, gst):
    daemon()
    frames = noisy(96, 6) + noisy(128, 1) + noisy(64, 6)
    with playing(gst, "appsrc name=source format=time ! mvecdenoise") as line:
        for number, frame in enumerate(frames):
            push(gst, line, number, frame)
        line.get_by_name("source").emit("end-of-stream")
        found = list(iter(lambda: pull(line), None))
    assert [(number, len(pixels)) for number, pixels in found] == [(number, frame.size) for number, frame in enumerate(frames)]
    for (_, pixels), frame in zip(found, frames):
        assert 0 < np.abs(np.frombuffer(pixels, np.uint8) - frame.ravel()).mean() < 6


def test_frames_pass_while_the_daemon_is_away_and_are_filtered_when_it_is_back(daemon, gst):
    server, frames, numbers = daemon(), noisy(96, 8), iter(range(1 << 30))
    with playing(gst, "appsrc name=source format=time is-live=true ! mvecdenoise causal=true") as line:
        def is_filtered():
            number = next(numbers)
            push(gst, line, number, frames[number % 8])
            found = pull(line)
            assert found[0] == number
            return found[1] != scenes.to_bytes(frames[number % 8])

        assert [is_filtered() for _ in range(3)][-1]
        server.process.kill()
        server.process.wait(PATIENCE)
        assert not any([is_filtered() for _ in range(3)])
        assert "Lost mvecd" in line.get_bus().pop_filtered(gst.MessageType.WARNING).parse_warning()[0].message
        daemon()
        wait_for(is_filtered)
