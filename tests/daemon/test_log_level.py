"""How much is logged, and FFmpeg's messages in the debug log."""
import re
from pathlib import Path

import pytest

import footage
from programs import BUILD, mvec, wait_for
from protocol_client import Client
from relay import Relay
from servers import HttpCamera, RtspCamera, document, hls


def debug_lines(log, name):
    return re.findall(f"(?m)^mvecd: debug: {name}: (.*)", log)


def test_one_running_stream_is_debugged_without_a_restart(daemon, keep):
    url = f"rtsp://127.0.0.1:{keep(Relay()).port}/main"
    server = daemon(f"yard={url}", f"gate={url}")
    epoch = server.wait_for_state("yard", "retrying")["epoch"]
    assert "debug" not in server.log()
    mvec("set", "yard", "log_level=debug")
    wait_for(lambda: len([line for line in debug_lines(server.log(), "yard") if line.endswith("; retrying")]) > 1)
    assert not debug_lines(server.log(), "gate")
    assert (server.stream("yard")["epoch"], server.stream("yard")["options"]["log_level"]) == (epoch, "debug")
    assert mvec("reload").stdout == "yard.log_level: changed\n"
    assert (server.stream("yard")["epoch"], server.stream("yard")["options"]["log_level"]) == (epoch, "info")


def test_a_reload_changes_the_level_and_restarts_nothing(daemon, clip):
    config = Path("mvecd.conf")
    config.write_text(streams := f"[stream yard]\nurl = {clip}\n")
    server = daemon("--config", config)
    epoch = server.wait_for_state("yard", "waiting")["epoch"]
    config.write_text("[daemon]\nlog_level = error\n" + streams)
    before = server.log()
    assert mvec("reload").stdout == "log_level: changed\nyard.log_level: changed\n"
    mvec("add", "gone", "missing.mp4")
    server.wait_for_state("gone", "failed")
    assert server.stream("yard")["epoch"] == epoch
    assert re.fullmatch(r"mvecd: error: gone: .*\n", server.log().removeprefix(before))


@pytest.mark.parametrize("words, status, cause", [
    (["gate", "log_level=debug"], 1, "no stream named 'gate'"), (["yard", "log_level=loud"], 2, "error|warning|info|debug"),
    (["yard", "log_level=debug", "block=7"], 2, "block must be"), (["yard", "loglevel=debug"], 2, "did you mean 'log_level'"),
    (["yard", "debug"], 2, "KEY=VALUE"),
])
def test_a_mistake_in_set_is_named_and_changes_nothing(daemon, clip, words, status, cause):
    server = daemon(f"yard={clip}")
    assert cause in mvec("set", *words, status=status).stderr
    assert server.stream("yard")["options"]["log_level"] == "info"


@pytest.mark.parametrize("threads", [1, 4])
def test_a_decoders_messages_carry_the_streams_name(daemon, threads):
    frames = footage.pan()
    Path("a.h264").write_bytes(b"".join([*frames[:2], frames[2][:len(frames[2]) // 2], *frames[4:]]))
    server = daemon("--log-level=debug", f"--decoder-threads={threads}", "yard=a.h264")
    Client().subscribe().until("end")
    assert any(re.match(r"FFmpeg \[h264\] (concealing|error while decoding)", line) for line in debug_lines(server.log(), "yard"))


@pytest.mark.parametrize("digest", [False, True])
def test_a_cameras_description_is_shown_and_its_login_is_not(keep, digest):
    url = keep(RtspCamera(login=("admin", "hunter2"), digest=digest)).url.replace("//", "//admin:hunter2@")
    log = mvec("estimate", "--count=2", "--log-level=debug", url).stderr
    assert "debug: a=rtpmap:96 H264/90000" in log and "opened as live video, in h264" in log
    assert "hunter2" not in log and "YWRtaW46aHVudGVyMg" not in log


def test_what_a_server_makes_up_is_hidden_too(keep):
    tokens = ["k3Jd8sPq", "d41d8cd98f00b204e9800998ecf8427e", "opensesame"]
    pages = hls()
    segments = f"#EXTINF:0.32,\n0.ts?token={tokens[2]}\n"
    pages[f"/{tokens[0]}.m3u8"] = document(
        f'#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-SESSION-KEY:URI="key?id={tokens[2]}"\n'
        f'#EXT-X-SESSION-DATA:VALUE="{tokens[1]}"\n#EXT-X-OTHER:{tokens[0]}\n{segments}#EXT-X-ENDLIST\n'.encode())
    pages["/live.m3u8"] = lambda request: (302, {"Location": f"/{tokens[0]}.m3u8", "Set-Cookie": f"id={tokens[1]}"}, [])
    log = mvec("estimate", "--log-level=debug", keep(HttpCamera(pages)).url + "/live.m3u8").stderr
    assert "/0.ts?token=***', offset 0" in log and "Skip ***" in log
    assert not [token for token in tokens if token in log]


def test_the_webcam_library_is_loaded_only_for_a_webcam(daemon, clip):
    server = daemon(f"yard={clip}", "--ffmpeg=probesize=1000")
    server.wait_for_state("yard", "waiting")
    maps = Path(f"/proc/{server.process.pid}/maps")
    assert "libavformat" in maps.read_text() and "libavdevice" not in maps.read_text()
    mvec("add", "webcam", f"v4l2://{BUILD}/no-such-device", "ffmpeg.input_format=mjpeg")
    assert "No such file" in server.wait_for_state("webcam", "retrying")["error"]
    assert "libavdevice" in maps.read_text()
