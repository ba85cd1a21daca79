"""NVDEC gives the vectors that software gives, and software takes over where NVDEC cannot go."""
import itertools
from pathlib import Path

import pytest

import footage
from programs import estimate, ffmpeg, motion, mvec, records, run, wait_for
from protocol_client import Client, fields
from servers import HttpCamera, paced

pytestmark = pytest.mark.parametrize("backend", ["cuda"], indirect=True)
SIZE = 322, 242


def write(frames, codec):
    Path("clip." + codec).write_bytes(b"".join(frames))
    return "clip." + codec


def watch(daemon, backend, clip, *flags):
    """Holds the daemon's fields against those of software on the CPU, and returns the stream's status."""
    server = daemon("--backend", backend, "--confidence", *flags, "yard=" + clip)
    found = records(mvec("watch", "--json").stdout)
    expected = estimate("--backend", "cpu", "--confidence", clip)
    assert len(found) >= footage.COUNT - 2 and motion(found) == motion(expected)
    for key in ("pts", "suspect", "confidence"):
        assert [field[key] for field in found] == [field[key] for field in expected]
    return server.stream("yard")


def crop(codec):
    return "-bsf:v", f"{codec}_metadata=crop_left=6:crop_top=10:crop_right=22:crop_bottom=30"


@pytest.mark.parametrize("codec, options", [
    pytest.param("h264", (), id="h264"),
    pytest.param("h264", ("-bf", "3"), id="h264 reordered"),
    pytest.param("h264", crop("h264"), id="h264 cropped"),
    pytest.param("h264", ("-flags", "+ildct+ilme", "-s", "322x240"), id="h264 interlaced"),
    pytest.param("h264", ("-pix_fmt", "yuvj420p"), id="h264 full range"),
    pytest.param("h264", ("-profile:v", "baseline"), id="h264 baseline"),
    pytest.param("hevc", (), id="hevc"),
    pytest.param("hevc", crop("hevc"), id="hevc cropped"),
    pytest.param("hevc", ("-pix_fmt", "yuv420p10le"), id="hevc 10-bit"),
    pytest.param("hevc", ("-pix_fmt", "yuv420p10le", *crop("hevc")), id="hevc 10-bit cropped"),
    pytest.param("hevc", ("-pix_fmt", "yuv420p12le"), id="hevc 12-bit"),
])
def test_nvdec_equals_software(daemon, backend, codec, options):
    stream = watch(daemon, backend, write(footage.pan(codec, SIZE, options=options), codec))
    assert (stream["decoder"], stream["decoder_reason"]) == ("nvdec", None)


@pytest.mark.parametrize("codec, options", [
    ("h264", ("-pix_fmt", "yuv420p10le")), ("h264", ("-pix_fmt", "yuv444p")), ("h264", ("-qp", "0")),
    ("hevc", ("-pix_fmt", "yuv422p")), ("hevc", ("-pix_fmt", "yuv444p10le")), ("hevc", ("-pix_fmt", "gray")),
])
def test_formats_that_only_some_gpus_decode(daemon, backend, codec, options):
    stream = watch(daemon, backend, write(footage.pan(codec, SIZE, options=options), codec))
    assert (stream["decoder"] == "software") == bool(stream["decoder_reason"])


@pytest.mark.parametrize("codec, size, flags, reason", [
    ("h264", (32, 32), (), "NVDEC refused"), ("hevc", (64, 64), (), "NVDEC refused"), ("mjpeg", SIZE, (), "round"),
    ("h264", SIZE, ("--decoder", "software"), "options ask"),
])
def test_software_takes_over(daemon, backend, codec, size, flags, reason):
    stream = watch(daemon, backend, write(footage.pan(codec, size), codec), *flags)
    assert stream["decoder"] == "software" and reason in stream["decoder_reason"]


def test_av1_is_offered_to_nvdec_only_if_asked(daemon, backend):
    ffmpeg("-f", "h264", "-i", "-", "-c:v", "libaom-av1", "-cpu-used", "8", "clip.mkv", input=b"".join(footage.pan("h264", SIZE)))
    assert "AV1 is given to NVDEC only" in watch(daemon, backend, "clip.mkv")["decoder_reason"]
    asked = run("mvec", "estimate", "--json", "--backend", backend, "--decoder", "nvdec", "clip.mkv")
    assert "NVDEC refused its codec" in asked.stderr or motion(records(asked.stdout)) == motion(estimate("clip.mkv"))


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("size, decoder", [((640, 360), "nvdec"), ((32, 32), "software")])
@pytest.mark.parametrize("options", [(), ("-x264-params", "aud=1:bframes=3", "-x265-params", "aud=1:log-level=error")],
                         ids=["in order", "reordered"])
def test_no_frame_is_lost_when_the_size_changes(daemon, backend, codec, size, decoder, options):
    frames = [frame for each in (SIZE, size, SIZE) for frame in footage.pan(codec, each, options=options)]
    assert watch(daemon, backend, write(frames, codec))["decoder"] == decoder


@pytest.mark.parametrize("container", ["h264", "matroska", "h264 that had colour"])
def test_monochrome_h264_is_left_to_software(daemon, backend, container):
    frames = footage.pan("h264", SIZE) * ("colour" in container) + footage.pan("h264", SIZE, options=("-pix_fmt", "gray"))
    clip = write([footage.remux(frames, "h264", container)], "mkv") if container == "matroska" else write(frames, "h264")
    assert "no colour" in watch(daemon, backend, clip)["decoder_reason"]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_camera_that_loses_a_frame(keep, backend, codec):
    frames = footage.pan(codec, SIZE, gop=16)
    camera = keep(HttpCamera({"/": lambda request: (200, {}, paced(frames[:20] + frames[21:], 100))}))
    found = estimate("--backend", backend, "--decoder", "nvdec", "--max-delay", "60", "--count", "50", camera.url + "/")
    assert any(field["suspect"] for field in found) and not found[-1]["suspect"]
    footage.assert_sound([field for field in found if not field["suspect"]])


@pytest.mark.parametrize("codec, options", [
    pytest.param("h264", (), id="h264"),
    pytest.param("hevc", (), id="hevc"),
    pytest.param("h264", ("-x264-params", "aud=1:keyint=16:bframes=2"), id="reordered"),
    pytest.param("hevc", footage.open_gop(0, 16), id="CRA keyframes"),
])
def test_cameras_that_start_in_software_move_to_nvdec_and_lose_no_frame(daemon, keep, backend, codec, options):
    def decoders():
        seen.append({stream["decoder"] for stream in server.ask_status()["streams"] if stream["fields"]})
        return seen[-1]

    frames, names, seen = footage.pan(codec, SIZE, gop=16, options=options), "abcdefghijkl", []
    camera = keep(HttpCamera({"/": lambda request: (200, {}, paced(frames))}))
    server = daemon("--backend", backend, "--max-delay", "60")
    client = Client().subscribe(delivery="lossless")
    for name in names:
        Client().request("add", name=name, url=camera.url + "/")
    wait_for(lambda: decoders() == {"nvdec"} and all(stream["fields"] > 50 for stream in server.ask_status()["streams"]))
    assert any("software" in each for each in seen)
    found = client.take(sum(stream["fields"] for stream in server.ask_status()["streams"]))
    for name in names:
        own = [field for field in found if field["stream"] == name]
        assert [field["frame"] for field in own] == list(range(1, len(own) + 1))
        footage.assert_sound(own)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("later_size, first", [(SIZE, 0), (SIZE, 5), ((640, 360), 0)], ids=["same", "mid-GOP", "resized"])
def test_a_camera_that_reconnects_is_decoded_as_if_afresh(daemon, keep, backend, codec, later_size, first):
    connections = itertools.chain([footage.pan(codec, SIZE)[:21]], itertools.repeat(footage.pan(codec, later_size)[first:]))
    camera = keep(HttpCamera({"/": lambda request: (200, {}, itertools.islice(paced(frames := next(connections), 50),
                                                                              len(frames)))}))
    server = daemon("--backend", backend, "--max-delay", "60")
    client = Client().subscribe(delivery="lossless")
    client.request("add", name="yard", url=camera.url + "/")
    footage.assert_sound(fields(client.take(100)))
    assert server.stream("yard")["reconnections"] and server.stream("yard")["decoder"] == "nvdec"
