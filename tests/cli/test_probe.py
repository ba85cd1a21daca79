"""`mvec probe`, for someone whose camera does not work."""
import json

import pytest

import footage
from odd_camera import OddCamera, digest_guard, only_udp, without
from programs import mvec
from relay import Relay
from servers import HttpCamera, RtspCamera, certificate, mjpeg

GUARD = digest_guard(['Digest realm="a", nonce="{nonce}", algorithm=SHA-256'], "SHA-256")


def probe(*words, status=0):
    return json.loads(mvec("probe", "--json", *words, status=status).stdout)


def test_it_describes_a_camera_that_works(keep):
    camera = keep(OddCamera(guard=GUARD, certificate=certificate("server"), rate=20))
    found = probe(camera.url, "user=admin", "password=hunter2", "ca_file=server.pem", "max_delay=60")
    assert [step["result"] for step in found["steps"]] == ["ok"] * 6 and found["steps"][3]["detail"] == "Digest with SHA-256"
    wanted = dict(ok=True, error=None, codec="h264", width=128, height=96, frame_rate=20, keyframe_interval=0.4,
                  keyframe_interval_frames=8, transport="tcp", packets_lost=0, suspect_frames=0, advice=[])
    assert {key: found[key] for key in wanted} == wanted


def test_it_says_the_same_in_words_and_shows_no_secret(keep):
    url = keep(RtspCamera(login=("admin", "hunter2"))).url.replace("//", "//admin:hunter2@")
    done = mvec("probe", "--log-level=debug", url)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"login ok: Basic", "certificate skipped", "codec h264", "size 128x96",
            "Video arrives. Nothing needs changing."} <= set(lines)
    assert "RTSP PLAY was answered with 200" in done.stderr and "hunter2" not in done.stdout + done.stderr


def test_it_counts_loss_and_advises_on_it(keep):
    camera = keep(OddCamera(on_SETUP=only_udp(), edit=lambda packets: packets[:-1] if packets[0].frame == 8 else packets))
    found = probe(camera.url)
    assert (found["transport"], found["packets_lost"]) == ("udp", 1) and found["suspect_frames"]
    assert "transport=tcp" in found["advice"][0]


@pytest.mark.parametrize("camera, step, cause, advice", [
    (lambda: Relay(), "connection", "Connection refused", "address and port"),
    (lambda: OddCamera(certificate=certificate("server")), "certificate", "tls_fingerprint = ", "own certificate"),
    (lambda: OddCamera(guard=GUARD), "login", "needs a user", "user=NAME"),
    (lambda: OddCamera(on_DESCRIBE=lambda request: (404, [])), "description", "404", "path"),
    (lambda: OddCamera(wake=3600), "first keyframe", "no video for 2 s", "longer timeout"),
    (lambda: OddCamera(without(footage.pan(), "h264", 5, 7, 8)), "first keyframe", "no keyframe", "keyframe every few seconds"),
], ids=["absent", "untrusted", "no login", "wrong path", "silent", "no keyframe"])
def test_it_names_the_step_that_fails(keep, camera, step, cause, advice):
    found = probe(keep(camera()).url, "timeout=0.5", status=1)
    failed = [each for each in found["steps"] if each["result"] == "failed"]
    assert [each["step"] for each in failed] == [step] and cause in failed[0]["detail"] and advice in found["advice"][0]
    assert not found["ok"] and found["steps"][0]["result"] == "ok"


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_it_finds_a_name_that_does_not_resolve(scheme):
    """The resolver refuses an empty label itself, so no server is asked."""
    assert probe(f"{scheme}://a..invalid/", status=1)["steps"][0]["result"] == "failed"


@pytest.mark.parametrize("path, step", [("/video", None), ("/locked", "login"), ("/absent", "description")])
def test_it_probes_a_web_camera(keep, path, step):
    found = probe(keep(HttpCamera({"/video": mjpeg(), "/locked": lambda request: (401, {}, [])})).url + path,
                  status=int(bool(step)))
    assert [each["step"] for each in found["steps"] if each["result"] == "failed"] == [step] * bool(step)
    assert found["steps"][1]["result"] == "ok" and found["codec"] == (None if step else "mjpeg")


def test_it_probes_a_file(clip):
    assert probe(clip)["frames"] == 12 and "No such file" in probe("absent.mp4", status=1)["error"]


@pytest.mark.parametrize("word, cause", [("hunter2", "option 1 is not KEY=VALUE"), ("pasword=hunter2", "password")])
def test_a_slip_is_named_without_its_value(word, cause):
    said = mvec("probe", "rtsp://127.0.0.1:1/", word, status=2).stderr
    assert cause in said and "hunter2" not in said
