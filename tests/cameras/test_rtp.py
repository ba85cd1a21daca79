"""The packets that carry a camera's video: their order, their marker bits, their codecs and their loss."""
import contextlib
import itertools
import random
import signal
import socket
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import footage
import scenes
from footage import assert_sound, assert_suspect_only
from odd_camera import OddCamera, Packet, fragments, units
from programs import estimate, ffmpeg, motion, mvec, preloading, skip_if_emulated, wait_for
from servers import RtspCamera, Sender, free_port
from waiting import freeze

SLICED = {"h264": ("-slices", "3"), "hevc": ("-x265-params", "qp=20:bframes=0:repeat-headers=1:keyint=8:scenecut=0:open-gop=0:"
                                                             "slices=3:ctu=16:log-level=error")}


def each(change):
    return lambda packets: [change(packet) for packet in packets]


def assert_as_from_a_file(camera, count=30, *flags):
    """A busy machine drops some frames before their search, and says so."""
    Path("sent").write_bytes(b"".join(camera.frames * 2))
    fields, whole = estimate(f"--count={count}", "--max-delay=60", *flags, camera.url), motion(estimate("sent"))
    assert fields[-1]["frame"] == count + fields[-1]["dropped"] and not any(field["suspect"] for field in fields)
    assert all(found in whole for found in motion(fields) if found[0] == found[1] + 1)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_frame_is_decoded_without_waiting_for_the_next(site, keep, codec):
    fields = site.add(keep(OddCamera(footage.pan(codec, options=SLICED[codec]), codec, count=3)).url, timeout=3600).take(2)
    assert_sound(fields)
    assert [(field["frame"], field["pts"]) for field in fields] == [(1, pytest.approx(0.04)), (2, pytest.approx(0.08))]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@pytest.mark.parametrize("marker", ["never", "always", "each unit", "at random", "first packet"])
def test_a_wrong_marker_costs_nothing_but_time(keep, codec, marker):
    def mark(packets):
        ends_unit = [packet.payload[0] & 31 != 28 or packet.payload[1] & 0x40 if codec == "h264" else
                     packet.payload[0] >> 1 != 49 or packet.payload[2] & 0x40 for packet in packets]
        return [replace(packet, marker={"never": False, "always": True, "each unit": bool(ends_unit[i]), "first packet": i == 0,
                                        "at random": chance.random() < 0.5}[marker]) for i, packet in enumerate(packets)]

    chance = random.Random(1)
    assert_as_from_a_file(keep(OddCamera(footage.pan(codec, options=SLICED[codec]), codec, edit=mark, rate=50)))


def test_a_marker_that_turns_wrong_is_believed_no_longer(site, keep):
    camera = keep(OddCamera(footage.pan(options=SLICED["h264"]),
                            edit=each(lambda packet: replace(packet, marker=packet.marker or packet.frame > 10))))
    fields = site.add(camera.url).take(40)
    assert_sound([field for field in fields if not field["suspect"]])
    assert_sound(fields[20:])


def test_several_units_may_be_sent_as_one(keep):
    def glue(packets):
        whole = b"\0\0\0\1".join(units(camera.frames[packets[0].frame])[1:])
        pieces = fragments(whole, "h264", 500)
        return [replace(packets[0], sequence=next(numbers), payload=piece, marker=i == len(pieces))
                for i, piece in enumerate(pieces, 1)]

    numbers = itertools.count()
    camera = keep(OddCamera(edit=glue, rate=50))
    assert_as_from_a_file(camera)


@pytest.mark.parametrize("transport", ["tcp", "udp"])
@pytest.mark.parametrize("change", [
    pytest.param(lambda packet: replace(packet, sequence=packet.sequence - 40 * (packet.frame >= 16)), id="a little back"),
    pytest.param(lambda packet: replace(packet, sequence=packet.sequence - 500 * (packet.frame >= 16)), id="before the start"),
    pytest.param(lambda packet: replace(packet, sequence=packet.sequence + 20000 * (packet.frame // 8)), id="at each keyframe"),
    pytest.param(lambda packet: replace(packet, source=packet.frame // 16, sequence=packet.sequence + packet.frame // 16 * 9),
                 id="new source"),
    pytest.param(lambda packet: replace(packet, sequence=packet.sequence + 2 * max(packet.frame - 3, 0)),
                 id="shared with the sound"),
    pytest.param(lambda packet: replace(packet, source=packet.sequence), id="any source"),
    pytest.param(lambda packet: replace(packet, sequence=7), id="all the same"),
])
def test_numbers_that_start_again_lose_nothing(keep, transport, change):
    assert_as_from_a_file(keep(OddCamera(edit=each(change), rate=50)), 30, f"--transport={transport}")


def test_a_jump_inside_a_frame_is_distrusted_until_a_keyframe_but_loses_nothing(site, keep):
    def jump(packets):
        return [replace(packet, sequence=packet.sequence + 30000 * ((packet.frame, i) >= (8, 4)))
                for i, packet in enumerate(packets)]

    fields = site.add(keep(OddCamera(edit=jump)).url, transport="udp").take(24)
    assert_suspect_only(fields, range(8, 16))
    assert all(map(footage.is_right, fields)) and site.camera()["packets_lost"] == 0


def test_packets_may_be_shuffled_and_repeated(keep):
    def shuffle(packets):
        return chance.sample(packets * 2, 2 * len(packets)) if packets[0].frame else packets

    chance = random.Random(2)
    assert_as_from_a_file(keep(OddCamera(edit=shuffle, rate=50)), 30, "--transport=udp")


def test_other_payloads_are_passed_over(keep):
    def add_sound(packets):
        return [Packet(0, 3 * packets[0].frame, 0, True, b"\x7c\x85" * 80, kind=0, source=9), *packets]

    assert_as_from_a_file(keep(OddCamera(edit=add_sound, rate=50)))


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_lost_packets_are_counted_and_reported_to_the_camera(site, keep, transport):
    def lose(packets):
        lost.extend(packets[1:4] if packets[0].frame == 8 else packets if packets[0].frame == 20 else [])
        return [packet for packet in packets if packet not in lost]

    lost = []
    camera = keep(OddCamera(edit=lose))
    fields = site.add(camera.url, transport=transport).take(40)
    assert_sound([field for field in fields if not field["suspect"]])
    status, rate = site.camera(), 8 * 25 * sum(map(len, camera.frames)) / len(camera.frames)
    assert status["packets_lost"] == len(lost) and status["packets"] > 80 and status["bit_rate"] == pytest.approx(rate, rel=0.5)
    assert str(len(lost)) in next(line for line in mvec("status").stdout.splitlines() if line.startswith("cam")).split()
    if transport == "udp":
        reports = camera.requests[-1].connection.reports
        wait_for(lambda: int.from_bytes(reports.recv(2000)[13:16], "big") == len(lost))


def test_a_keyframe_that_follows_a_loss_is_trusted_at_once(site, keep):
    fields = site.add(keep(OddCamera(edit=lambda packets: packets * (packets[0].frame != 15))).url).take(22)
    assert_suspect_only(fields, [15])


@pytest.mark.parametrize("scheme", ["rtsp", "rtp"])
def test_a_large_keyframe_fits_in_the_usual_limit_on_a_sockets_buffer(daemon, keep, scheme):
    """The daemon is stopped while each keyframe of about a megabyte arrives."""
    skip_if_emulated("there is no SO_ATTACH_REUSEPORT_CBPF")

    def burst(packets):
        freeze(server.process)
        yield from packets
        server.process.send_signal(signal.SIGCONT)

    picture = scenes.y4m([np.random.default_rng(1).integers(0, 256, (640, 1024), np.uint8)])
    frame = ffmpeg("-i", "-", "-frames:v", "1", "-pix_fmt", "yuv420p", "-c:v", "libx264", "-qp", "4", "-preset", "ultrafast",
                   "-f", "h264", "-", input=picture)
    assert len(frame) > 600_000
    server = daemon(env=preloading("small_buffers.so"))
    camera = keep(OddCamera([frame], size=1400, rate=2, count=4, edit=burst))
    port = free_port(socket.SOCK_DGRAM)
    mvec("add", "cam", camera.url if scheme == "rtsp" else f"rtp://127.0.0.1:{port}", "transport=udp", "max_delay=60",
         "timeout=60")
    if scheme == "rtp":
        wait_for(lambda: f":{port + 1:04X} " in Path("/proc/net/udp").read_text())
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            camera.play(SimpleNamespace(send=lambda packet: sender.sendto(packet, ("127.0.0.1", port)), over=threading.Event()))
    wait_for(lambda: server.stream("cam")["frames"] == 4 or server.stream("cam")["packets_lost"])
    assert server.stream("cam")["packets_lost"] == 0 and "damaged" not in server.log()


@pytest.mark.parametrize("sent, description", [
    ("h264", "96\na=rtpmap:96 H265/90000\na=fmtp:96 sprop-vps=QAEMAf//"), ("hevc", "96\na=rtpmap:96 H264/90000"),
    ("h264", "96\na=rtpmap:96 MP4V-ES/90000"), ("h264", "26"), ("hevc", "96\na=rtpmap:96 HEVC/90000"),
    ("h264", "35\na=rtpmap:35 H264/90000"), ("h264", "98 96\na=rtpmap:98 H265/90000\na=rtpmap:96 H264/90000"), ("h264", "96"),
], ids=["h265", "h264", "mpeg-4", "jpeg", "another name", "another number", "two", "none"])
def test_the_codec_that_is_sent_counts_and_not_the_one_that_is_announced(keep, sent, description):
    assert_as_from_a_file(keep(OddCamera(codec=sent, description=f"m=video 0 RTP/AVP {description}\n", rate=50)), 10)


def test_a_wrong_codec_is_named(site, keep):
    site.add(keep(OddCamera(description="m=video 0 RTP/AVP 96\na=rtpmap:96 H265/90000\n")).url).take(1)
    assert "it announces H265, but sends H264" in site.daemon.log() and site.camera()["codec"] == "h264"
    camera = keep(OddCamera(edit=each(lambda packet: replace(packet, payload=b"\x90\x80" + packet.payload))))
    assert "it announces H264, but sends something else" in mvec("estimate", camera.url, status=1).stderr


@pytest.mark.parametrize("codec", ["vp8", "vp9", "mpeg4"])
def test_other_codecs_work(site, keep, codec):
    assert_sound(site.add(keep(RtspCamera(codec=codec)).url).take(20))
    assert site.camera()["codec"] == codec


def test_mpeg_ts_may_be_inside_rtp(site, keep):
    stream = footage.remux(footage.pan(), "h264", "mpegts")
    assert_sound(site.add(keep(RtspCamera([stream[at:at + 188 * 7] for at in range(0, len(stream), 188 * 7)],
                                          "mpegts")).url).take(9))


@pytest.mark.parametrize("container, query", [("rtp_mpegts", ""), ("rtp_mpegts", "?localaddr=127.0.0.1"), ("rtp", "")])
def test_rtp_may_come_without_rtsp(site, keep, container, query):
    sender = keep(Sender("rtp://127.0.0.1:{port}?localaddr=127.0.0.1", container, "-bsf:v", "h264_mp4toannexb", "-loglevel",
                         "quiet"))
    assert_sound(site.add(f"rtp://127.0.0.1:{sender.port}{query}").take(10))
    assert site.camera()["packets_lost"] == 0


def test_srtp_with_its_key_in_the_description_works(site, keep):
    """As UniFi sends it with enableSrtp. The ffmpeg command encrypts it, and the camera passes that on."""
    def play(connection):
        with contextlib.suppress(OSError):  # the listener is closed as the test ends
            while not connection.over.is_set():
                connection.send(listener.recv(2000))

    key = "a" * 40
    sender = keep(Sender("srtp://127.0.0.1:{port}?localaddr=127.0.0.1", "rtp", "-bsf:v", "h264_mp4toannexb",
                         "-srtp_out_params", key, "-srtp_out_suite", "AES_CM_128_HMAC_SHA1_80", "-seq", "1"))
    listener = keep(socket.socket(type=socket.SOCK_DGRAM))
    listener.bind(("127.0.0.1", sender.port))
    camera = keep(OddCamera(play=play, description="m=video 0 RTP/SAVP 96\na=rtpmap:96 H264/90000\n"
                                                   f"a=crypto:1 AES_CM_128_HMAC_SHA1_80 inline:{key}\n"))
    assert_sound(site.add(camera.url).take(10))
