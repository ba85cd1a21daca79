"""Cameras that send odd or broken video."""
import itertools
import struct
import time

import pytest

import footage
from footage import assert_sound
from programs import wait_for
from relay import Relay, ends_frame
from servers import HttpCamera, RtspCamera, mjpeg, paced

NTP_TO_UNIX = 2208988800


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_no_field_spans_a_change_of_size(site, keep, codec):
    frames = footage.pan(codec)[:16] + footage.pan(codec, (160, 128))[:16]
    fields = site.add(keep(RtspCamera(frames, codec)).url).take(45)
    assert_sound(fields)
    changes = [(before, after) for before, after in itertools.pairwise(fields) if before["width"] != after["width"]]
    assert len(changes) >= 2 and all(after["ref"] > before["frame"] for before, after in changes)
    assert site.camera()["reconnections"] == 0


def test_a_camera_may_come_back_with_another_codec(site, keep):
    relay = keep(Relay(keep(RtspCamera())))
    client = site.add(relay.url)
    client.take(3)
    relay.plug_in(keep(RtspCamera(footage.pan("hevc", (160, 128)), "hevc")))
    relay.hang_up()
    client.take_until(lambda field: field["width"] == 160)
    assert_sound(client.take(10))
    assert site.camera()["codec"] == "hevc"


def test_a_codec_may_change_within_a_connection(site, keep):
    def pieces(codec, size):
        stream = footage.remux(footage.pan(codec, size), codec, "mpegts")
        return [stream[at:at + 188 * 7] for at in range(0, len(stream), 188 * 7)]

    old, new = pieces("h264", (128, 96)), pieces("hevc", (160, 128))
    camera = keep(HttpCamera({"/": lambda request: (200, {}, itertools.chain(old * (len(camera.requests) == 1), paced(new)))}))
    fields = site.add(camera.url + "/", timeout=2, max_delay=60).take_until(lambda field: field["width"] == 160)
    assert fields[0]["width"] == 128 and footage.is_right(fields[-1])
    assert site.camera()["codec"] == "hevc"


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_long_gop_that_is_joined_in_the_middle_is_waited_out(site, keep, codec):
    camera = keep(RtspCamera(footage.pan(codec, gop=64), codec))
    relay = keep(Relay(camera, on_rtp=lambda frame, packet: packet if frame >= 5 else None))
    assert_sound(site.add(relay.url, timeout=2).take(10))
    assert len(relay.attempts) == 1


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("lost", ["a frame", "the end of a keyframe"])
def test_after_a_loss_fields_are_suspect_until_a_keyframe(site, keep, codec, lost):
    def lose(frame, packet):
        return None if (frame == 35 if lost == "a frame" else frame == 32 and ends_frame(packet)) else packet

    relay = keep(Relay(keep(RtspCamera(footage.pan(codec, gop=16), codec)), on_rtp=lose))
    fields = site.add(relay.url).take_until(lambda field: field["frame"] >= 60)
    suspect = [field["frame"] for field in fields if field["suspect"]]
    assert suspect and suspect == list(range(suspect[0], suspect[-1] + 1)) and 12 <= len(suspect) <= 19
    assert_sound([field for field in fields if not field["suspect"]])
    assert not site.camera()["suspect"] and site.daemon.log().count("damaged") == 1


def test_a_camera_that_sends_no_keyframe_is_given_up(site, keep):
    relay = keep(Relay(keep(RtspCamera(footage.pan(gop=8))), on_rtp=lambda frame, packet: packet if frame % 8 else None))
    site.add(relay.url, timeout=1)
    wait_for(lambda: site.camera()["error"] == "it sent no keyframe for 12 s")
    assert site.camera()["frames"] == 0


@pytest.mark.parametrize("timestamp", [
    pytest.param(lambda frame: 3600 * frame + (frame > 10) * 90000 * 3000, id="jump"),
    pytest.param(lambda frame: 3600 * (frame - 10), id="wrap"),
    pytest.param(lambda frame: -3600 * frame, id="backwards"),
    pytest.param(lambda frame: 0, id="missing"),
])
@pytest.mark.parametrize("max_fps", [None, 1000])
def test_senseless_timestamps_stall_nothing(site, keep, timestamp, max_fps):
    def restamp(frame, packet):
        return packet[:4] + struct.pack(">I", timestamp(frame) % 2**32) + packet[8:]

    fields = site.add(keep(Relay(keep(RtspCamera()), on_rtp=restamp)).url, max_fps=max_fps).take(25)
    assert_sound(fields)
    capped = fields[-1]["frame"] - 25 - fields[-1]["dropped"]  # a busy machine lets frames arrive together
    assert 0 <= capped <= (10 if max_fps else 0) and site.camera()["reconnections"] == 0


def test_audio_may_come_first(site, keep):
    assert_sound(site.add(keep(RtspCamera(audio=True)).url).take(10))


@pytest.mark.parametrize("options", [("-pix_fmt", "yuvj420p"), ("-flags", "+ildct+ilme"), ("-bf", "2")],
                         ids=["full range", "interlaced", "reordered"])
def test_other_kinds_of_picture_work(site, keep, options):
    assert_sound(site.add(keep(RtspCamera(footage.pan(options=options))).url).take(20))


@pytest.mark.parametrize("page", [
    pytest.param({}, id="proper"),
    pytest.param({"kind": "multipart/x-mixed-replace;boundary=--other"}, id="another boundary"),
    pytest.param({"kind": "multipart/x-mixed-replace", "part": b"frame\nContent-type:image/jpeg\n\n%(jpeg)s"}, id="no dashes"),
    pytest.param({"part": b"--frame\r\nContent-Length: 7\r\n\r\n%(jpeg)s\0\0\r\n\r\n"}, id="wrong length"),
    pytest.param({"kind": "text/html"}, id="wrong type"),
    pytest.param({"kind": "video/x-motion-jpeg", "part": b"%(jpeg)s"}, id="no boundary"),
])
def test_mjpeg_may_have_a_sloppy_boundary(site, keep, page):
    fields = site.add(keep(HttpCamera({"/video": mjpeg(**page)})).url + "/video").take(10)
    assert_sound(fields)
    assert site.camera()["live"] and fields[0]["pts"] > fields[0]["ref_pts"]


def test_a_slow_mjpeg_camera_is_not_waited_on_at_all(site, keep):
    relay = keep(Relay(keep(HttpCamera({"/": lambda request: (200, {"Content-Type": "multipart/x-mixed-replace"}, two())}))))

    def two():
        yield from footage.pan("mjpeg")[:2]
        yield from paced([b""])

    assert site.add(f"http://127.0.0.1:{relay.port}/", timeout=3600).take(1)[0]["frame"] == 1


def test_fields_carry_their_arrival_and_the_cameras_clock(site, keep):
    """The camera's clock is set to 2001, and says that frame N was taken N / 25 s after the first."""
    start, reports = 1e9, []

    def restamp(frame, packet):
        reports.append(frame)
        return packet[:4] + struct.pack(">I", 1000 + 3600 * frame) + packet[8:]

    def report(packet):
        frame = reports[-1] if reports else 0
        when = struct.pack(">QI", round((start + NTP_TO_UNIX + frame / 25) * 2**32), 1000 + 3600 * frame)
        return packet[:8] + when + packet[20:] if packet[1] == 200 and frame > 3 else None

    before = time.time()
    client = site.add(keep(Relay(keep(RtspCamera(footage.pan(gop=1))), on_rtp=restamp, on_rtcp=report)).url)
    fields = client.take_until(lambda field: field["capture_time"]) + client.take(5)
    assert fields[0]["capture_time"] is None
    assert all(before < field["time"] < field["decoded_time"] < time.time() for field in fields)
    for field in fields[-6:]:
        assert field["capture_time"] == pytest.approx(start + field["frame"] / 25, abs=0.001)
