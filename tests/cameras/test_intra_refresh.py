"""Cameras that renew their picture a stripe at a time, and send one keyframe or none."""
import functools
from pathlib import Path

import pytest

import footage
import scenes
from odd_camera import OddCamera, units, without
from programs import estimate, ffmpeg
from servers import HttpCamera, paced

PERIOD = 10
SEI, PARAMETER_SETS = {"h264": [6], "hevc": [39]}, {"h264": [7, 8], "hevc": [32, 33, 34]}


@functools.cache
def refreshing(codec):
    """x265 does not keep what it has refreshed apart from the rest, so the picture moves the same way as the refresh."""
    settings = f"aud=1:repeat-headers=1:keyint={PERIOD}:scenecut=0:intra-refresh=1:qp=20:bframes=0:ref=1"
    encoder = ("-c:v", "libx264", "-x264-params", settings) if codec == "h264" else \
        ("-c:v", "libx265", "-x265-params", settings + ":ctu=16:no-deblock=1:sao=0:constrained-intra=1:log-level=error")
    ffmpeg("-i", "-", "-pix_fmt", "yuv420p", *encoder, "-f", "image2", "%03d.frame",
           input=scenes.y4m(scenes.panning(160, 96, 120, -1, 0)))
    return [path.read_bytes() for path in sorted(Path().glob("*.frame"))]


def truth(codec):
    """The fields of the whole video, by the time of their frames."""
    Path("whole").write_bytes(b"".join(refreshing(codec)))
    return {field["frame"]: field for field in estimate("--backend=cpu", "whole")}


def assert_true_unless_suspect(fields, codec, sent_frame):
    whole = truth(codec)
    for field in fields:
        if not field["suspect"] and field["ref"] == field["frame"] - 1:
            wanted = whole[sent_frame(field)]
            assert sum(a != b for a, b in zip(field["dx"], wanted["dx"])) <= 1
            assert sum(field["sad"]) == pytest.approx(sum(wanted["sad"]), rel=0.05)


@pytest.mark.parametrize("codec, hints",
                         [("h264", "recovery points"), ("h264", "parameter sets"), ("h264", "none"), ("hevc", "none")])
@pytest.mark.parametrize("first", [3, 16])
def test_it_is_joined_once_the_picture_is_whole(backend, keep, codec, hints, first):
    frames = refreshing(codec) if hints == "recovery points" else without(refreshing(codec), codec, *SEI[codec])
    camera = keep(OddCamera(frames, codec, first=first, count=100, rate=50))
    if hints == "none":
        camera.describe_with(units(refreshing(codec)[0]))
        camera.frames = without(frames, codec, *PARAMETER_SETS[codec])
    fields = estimate(f"--backend={backend}", "--max-delay=60", "--count=15", camera.url)
    assert fields[0]["ref"] == 0 and not any(field["suspect"] for field in fields)
    assert_true_unless_suspect(fields, codec, lambda field: first + round(50 * field["pts"]))


@pytest.mark.parametrize("codec, announced", [("h264", True), ("h264", False), ("hevc", False)])
def test_it_is_trusted_again_once_a_loss_has_been_refreshed(backend, keep, codec, announced):
    frames = refreshing(codec) if announced else without(refreshing(codec), codec, *SEI[codec])
    camera = keep(OddCamera(frames, codec, count=120, rate=50, hangs_up=True,
                            edit=lambda packets: packets * (packets[0].frame not in (14, 65))))
    fields = estimate(f"--backend={backend}", "--max-delay=60", camera.url)
    suspect = {round(50 * field["pts"]) for field in fields if field["suspect"]}
    assert suspect & set(range(15, 25)) and suspect & set(range(66, 76)) and suspect <= {*range(15, 60), *range(66, 111)}
    assert_true_unless_suspect(fields, codec, lambda field: round(50 * field["pts"]))


def test_it_may_come_as_mpeg_ts(site, keep):
    stream = footage.remux(without(refreshing("h264"), "h264", *SEI["h264"]), "h264", "mpegts")
    pieces = [stream[at:at + 188 * 7] for at in range(len(stream) // 188 // 5 * 188, len(stream), 188 * 7)]
    fields = site.add(keep(HttpCamera({"/": lambda request: (200, {}, paced(pieces))})).url + "/", max_delay=60).take(10)
    assert not any(field["suspect"] for field in fields) and {sorted(field["dx"])[30] for field in fields} == {-1}


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_picture_that_is_never_refreshed_is_never_trusted(keep, codec):
    """It is still, so the decoder's stand-in for the missing keyframe is never touched."""
    still = ("-vf", "loop=-1:1,trim=end_frame=64")
    camera = keep(OddCamera(footage.pan(codec, gop=64, options=still), codec, first=1, rate=100))
    camera.describe_with(units(camera.frames[0]))
    assert estimate("--count=1", "--max-delay=60", camera.url)[0]["ref_pts"] == pytest.approx(0.63)
