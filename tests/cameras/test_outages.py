"""Cameras that are away, or will not let us in. bench/live.py times the same things."""
import time

import pytest

import footage
from programs import PATIENCE, mvec, wait_for
from relay import Relay, ends_frame
from servers import HttpCamera, RtspCamera, mjpeg

NEVER = 3600


def lines_about_camera(site):
    return [line for line in site.daemon.log().splitlines() if "cam: rtsp" in line]


def test_a_camera_that_is_absent_at_first_is_picked_up(site, keep):
    relay = keep(Relay())
    client = site.add(relay.url)
    assert site.trouble() == "Connection refused" and 0 <= site.camera()["retry_in"] <= 4
    relay.plug_in(keep(RtspCamera()))
    assert all(map(footage.is_right, client.take(10)))
    camera = site.camera()
    assert [camera[key] for key in ("state", "error", "retry_in", "reconnections", "codec")] == ["running", None, None, 0, "h264"]
    assert [line.rpartition(": ")[2] for line in lines_about_camera(site)] == ["Connection refused; retrying", "running again"]


def test_a_camera_that_never_answers_times_out_and_is_logged_once(site, keep):
    relay = keep(Relay())
    relay.cut_power()
    site.add(relay.url, timeout=0.25)
    wait_for(lambda: len(relay.attempts) >= 4)
    assert site.trouble() == "timed out: no answer for 0.2 s"
    assert len(lines_about_camera(site)) == 1


def test_the_daemon_starts_and_stops_while_cameras_hang(daemon, keep):
    relay = keep(Relay())
    relay.cut_power()
    schemes = "rtsp", "http", "https", "rtmp", "tcp"
    server = daemon("--timeout", str(NEVER), *(f"{scheme}={scheme}://127.0.0.1:{relay.port}/a/b" for scheme in schemes),
                    f"udp=udp://127.0.0.1:{relay.port}?localaddr=127.0.0.1")
    wait_for(lambda: len(relay.attempts) == len(schemes))
    assert {stream["state"] for stream in server.status()["streams"]} == {"connecting"}
    assert PATIENCE < NEVER
    server.stop()


@pytest.mark.parametrize("had_video", [False, True])
def test_a_hanging_camera_is_removed_without_waiting_for_it(site, keep, had_video):
    relay = keep(Relay(keep(RtspCamera())))
    threads = wait_for(lambda: site.daemon.stream("calm")["frames"] and site.daemon.usage()[1])
    if not had_video:
        relay.cut_power()
    client = site.add(relay.url, timeout=NEVER)
    wait_for(lambda: client.take(1) if had_video else relay.attempts)
    relay.cut_power()
    mvec("remove", "cam")
    assert client.until("end")[-1]["state"] == "removed"
    wait_for(lambda: site.daemon.usage()[1] <= threads)


@pytest.mark.parametrize("protocol", ["rtsp", "http"])
def test_a_camera_that_loses_power_is_noticed_and_comes_back(site, keep, protocol):
    camera = keep(RtspCamera() if protocol == "rtsp" else HttpCamera({"/main": mjpeg()}))
    relay = keep(Relay(camera))
    client = site.add(relay.url.replace("rtsp", protocol), timeout=2)
    fields = client.take(5)
    relay.cut_power()
    assert site.trouble().startswith("timed out")
    frames_before = site.camera()["frames"]
    relay.plug_in(camera)
    fields += client.take_until(lambda field: field["frame"] > frames_before + 10)
    assert all(footage.is_right(field) for field in fields if not field["suspect"])
    assert frames_before not in [field["frame"] for field in fields], "a field spans the outage"
    assert len({field["epoch"] for field in fields}) == 1 and not fields[-1]["suspect"]
    assert (site.camera()["state"], site.camera()["reconnections"]) == ("running", 1)


def test_without_reconnect_a_camera_fails_after_one_time_out_not_two(site, keep):
    def stall(frame, packet):
        time.sleep(3.6 * (frame == 5 and ends_frame(packet)))
        return packet

    client = site.add(keep(Relay(keep(RtspCamera()), on_rtp=stall)).url, timeout=2, reconnect=False)
    assert client.until("end")[-1]["error"] == site.trouble("failed") == "timed out: no video for 2 s"


@pytest.mark.parametrize("digest", [False, True])
def test_a_wrong_password_is_named_and_not_tried_again_soon(site, keep, digest):
    relay = keep(Relay(keep(RtspCamera(login=("admin", "right"), digest=digest))))
    site.add(relay.url, user="admin", password="hunter2")
    assert site.trouble() == "wrong user or password (401)"
    assert "wrong user or password (401); retrying in 3" in site.daemon.log()
    assert site.camera()["retry_in"] > 4 and len(relay.attempts) == 1
    assert "hunter2" not in site.output()


def test_a_wrong_path_is_named(site, keep):
    site.add(keep(RtspCamera()).url.replace("main", "nothing"))
    assert "404" in site.trouble()
