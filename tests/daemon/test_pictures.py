"""Snapshots, and the pictures of events, on the socket."""
import os
import signal
from pathlib import Path

import pytest

import numbered
from programs import estimate, motion, mvec, wait_for
from protocol_client import Client, fields
from relay import Relay
from servers import RtspCamera

CAMERA = "--realtime", "--loop"
SHAPES = "--zone=left=0,0.4 0.6,0.4 0.6,1 0,1", "--zone=whole=0,0.4 1,0.4 1,1 0,1", "--line=middle=0.5,0.4 0.5,1"


def events(messages):
    return [message for message in messages if message.get("notice") == "event"]


def plain(event):
    return {key: value for key, value in event.items() if key not in ("picture", "file")}


def assert_own_pictures(found):
    assert found and [event.get("picture_error") for event in found] == [None] * len(found)
    assert [(event["picture"]["frame"], numbered.number_in(event["file"])) for event in found] == [
        (event["frame"], event["frame"]) for event in found]


@pytest.mark.parametrize("flags", [(), ("--max-fps=5",), pytest.param(("--distance=2",), marks=pytest.mark.slow)], ids=str)
def test_each_event_has_the_picture_of_its_own_frame(daemon, backend, flags):
    """The clip ends while the square moves, so the last events come when it has all been decoded."""
    server = daemon("--backend", backend, *numbered.FLAGS, *SHAPES, *flags, "yard=" + numbered.write(count=150))
    without = Client().subscribe(content="events", delivery="latest")
    found = events(Client().subscribe(content="events", pictures=True).until("end"))
    assert {event["event"] for event in found} == {"motion_start", "motion_end", "line_cross"}
    assert found[-1]["reason"] == "interrupted" and numbered.colour_error(found[0]["file"]) < 8
    assert_own_pictures(found)
    assert events(without.until("end")) == [plain(event) for event in found]
    wait_for(lambda: not server.workers())


def test_a_file_goes_on_with_the_right_pictures_after_its_worker_is_killed(daemon):
    server = daemon(*numbered.FLAGS, "--block=4", "yard=" + numbered.write(count=300))
    client = Client().subscribe(content="both", pictures=True)
    client.take(70)
    os.kill(server.stream("yard")["worker"], signal.SIGKILL)
    assert_own_pictures(events(client.until("end"))[-2:])


@pytest.mark.parametrize("options", [
    (), ("-pix_fmt", "yuvj420p"), ("-pix_fmt", "yuv420p10le", "-c:v", "libx265", "-x265-params", "log-level=error"),
    ("-pix_fmt", "yuv444p"), ("-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"),
    ("-c:v", "png", "-pix_fmt", "rgb24"), ("-vf", "pad=iw+16:ih+8:16:8", "-bsf:v", "h264_metadata=crop_left=16:crop_top=8"),
], ids=["plain", "full range", "10-bit", "4:4:4", "BT.709", "RGB", "cropped"])
def test_a_snapshot_has_the_colours_of_the_video(daemon, backend, options):
    clip = numbered.write("clip.h264" if "-bsf:v" in options else "clip.mkv", 20, *options)
    daemon("--backend", backend, *CAMERA, f"yard={clip}").wait_for_state("yard", "running")
    for kind, start in ("jpeg", b"\xff\xd8"), ("png", b"\x89PNG"):
        reply = Client().request("snapshot", name="yard", format=kind)
        assert reply["file"].startswith(start) and numbered.colour_error(reply["file"]) < 8
        assert numbered.number_in(reply["file"]) == reply["result"]["frame"] % 20
        assert [reply["result"][key] for key in ("format", "width", "height", "rotation")] == [kind, 320, 192, 0]


def test_a_snapshot_is_current_and_can_be_reduced_or_be_that_of_a_field(daemon, backend):
    server = daemon("--backend", backend, *CAMERA, "--max-fps=2", "yard=" + numbered.write())
    frames = wait_for(lambda: (count := server.stream("yard")["frames"]) > 30 and count)
    client = Client()
    reply = client.request("snapshot", name="yard", max_width=160)
    assert reply["result"]["frame"] >= frames - 2 and numbered.decode(reply["file"]).shape == (96, 160, 3)
    assert client.request("snapshot", name="yard", max_width=1000)["result"]["width"] == 320
    assert client.request("snapshot", name="yard", frame=0)["result"]["frame"] >= frames - 2
    client.subscribe(pictures=True, delivery="latest")
    wait_for(lambda: (frame := client.take(1)[0]["frame"]) ==
             client.request("snapshot", name="yard", frame=frame)["result"]["frame"])


def test_a_waiting_file_gives_a_snapshot_and_loses_no_field(daemon, backend):
    clip = numbered.write()
    server = daemon("--backend", backend, *numbered.FLAGS, f"yard={clip}")
    server.wait_for_state("yard", "waiting")
    for _ in range(2):
        reply = Client().request("snapshot", name="yard")
        assert numbered.number_in(reply["file"]) == reply["result"]["frame"]
    mvec("set", "yard", "block=8")
    server.wait_for_state("yard", "waiting")
    assert Client().request("snapshot", name="yard")["file"]
    messages = Client().subscribe(content="both", pictures=True).until("end")
    assert motion(fields(messages)) == motion(estimate("--block=8", clip))
    assert_own_pictures(events(messages))


def test_a_file_that_has_been_decoded_to_its_end_but_not_delivered_gives_a_snapshot(daemon, backend):
    count = 12  # of which the subscriber's queue holds most, and the stream's the rest
    server = daemon("--backend", backend, "--block=1", "yard=" + numbered.write(count=count))
    stalled = Client().subscribe()
    wait_for(lambda: server.stream("yard")["frames"] == count)
    reply = Client().request("snapshot", name="yard")
    assert numbered.number_in(reply["file"]) == reply["result"]["frame"] == count - 1
    assert len(fields(stalled.until("end"))) == count - 1


def test_a_file_that_its_subscriber_has_left_gives_a_snapshot(daemon, backend):
    server = daemon("--backend", backend, *numbered.FLAGS, "--block=4", "yard=" + numbered.write(count=600))
    client = Client().subscribe()
    client.take(100)
    client.close()
    server.wait_for_state("yard", "waiting")
    wait_for(lambda: len({server.stream("yard")["frames"] for _ in range(3)}) == 1)  # the queue is full
    reply = Client().request("snapshot", name="yard")
    assert 100 <= numbered.number_in(reply["file"]) == reply["result"]["frame"]
    assert_own_pictures(events(Client().subscribe(content="both", pictures=True).until("end"))[-2:])


def test_a_passive_subscriber_keeps_no_file_playing(daemon):
    server = daemon("--block=4", "yard=" + numbered.write(count=300))
    passive = Client().subscribe(delivery="passive", content="both", vectors=True, objects=True)
    assert server.wait_for_state("yard", "waiting")["fields"] == 0
    active = Client().subscribe()
    active.take(5)
    active.close()
    assert 5 <= server.wait_for_state("yard", "waiting")["fields"] < 299 and passive.take(1)


def test_a_stream_with_no_picture_says_why(daemon, keep, clip):
    server = daemon("away=rtsp://admin:hunter2@127.0.0.1:1/", "missing=missing.mp4", f"done={clip}")
    Client().subscribe("done").until("end")
    for name, state, cause in [("away", "retrying", "Connection refused"), ("missing", "failed", "No such file"),
                               ("done", "ended", "has ended")]:
        server.wait_for_state(name, state)
        error = Client().request("snapshot", name=name)["error"]
        assert error["code"] == "no_picture" and cause in error["message"] and "hunter2" not in error["message"]
    for keys, code in [({"name": "other"}, "unknown_stream"), ({}, "bad_request"),
                       ({"name": "done", "format": "gif"}, "bad_value"), ({"name": "done", "max_width": 0}, "bad_value"),
                       ({"name": "done", "frame": "1"}, "bad_value")]:
        assert Client().request("snapshot", **keys)["error"]["code"] == code


def test_the_end_of_a_camera_that_hangs_up_has_its_picture_and_a_removal_has_none(daemon, keep, backend):
    def next_of_motion():
        return next(event for event in iter(lambda: client.until("event")[-1], None) if event["event"] != "cut")

    relay = keep(Relay(keep(RtspCamera())))
    daemon("--backend", backend, "--quiet-time=3600")
    client = Client().subscribe(content="events", pictures=True)
    mvec("add", "yard", relay.url)
    found = []
    for blow in relay.hang_up, lambda: mvec("remove", "yard"):
        found.append(next_of_motion())
        blow()
        found.append(next_of_motion())
    assert [(event["event"], event.get("picture_error")) for event in found] == [
        ("motion_start", None), ("motion_end", None), ("motion_start", None), ("motion_end", "the stream was stopped")]
    assert all(event["picture"]["frame"] == event["frame"] for event in found[:3])


def ask_for_snapshots(count, **keys):
    clients = [Client() for _ in range(count)]
    for client in clients:
        client.socket.sendall(client.packed("snapshot", name="yard", **keys) + client.packed("status"))
    return clients


def test_snapshots_that_wait_hold_up_nobody_and_are_answered_when_their_stream_goes(daemon, clip):
    server = daemon(*CAMERA, f"yard={clip}", f"hall={clip}")
    server.may_stop_early = True
    os.kill(server.wait_for_state("yard", "running")["worker"], signal.SIGSTOP)
    leaving, *waiting = ask_for_snapshots(8)
    leaving.close()
    assert Client().subscribe("hall").take(3) and Client().request("snapshot", name="hall")["file"]
    Client().request("remove", name="yard")
    for client in waiting:
        assert client.read().get("error", {}).get("code") in ("no_picture", "unknown_stream") or server.log().count("answering")
        assert "streams" in client.read()["result"]


@pytest.mark.slow
def test_many_snapshots_at_once_are_all_answered_and_cost_no_event_its_picture(daemon):
    server = daemon(*numbered.FLAGS, *SHAPES, "yard=" + numbered.write(count=240))
    server.wait_for_state("yard", "waiting")
    assert all(client.read()["file"] for client in ask_for_snapshots(40, frame=10**9))
    ask_for_snapshots(40, format="png")
    assert_own_pictures(events(Client().subscribe(content="events", pictures=True).until("end")))


def test_no_thread_for_pictures_is_started_until_one_is_asked_for(daemon):
    def threads():
        return [path.read_text().strip() for path in Path(f"/proc/{server.stream('yard')['worker']}/task").glob("*/comm")]

    server = daemon(*CAMERA, *numbered.FLAGS, "yard=" + numbered.write())
    Client().subscribe(content="events").until("event")
    assert "mvec-picture" not in threads()
    Client().request("snapshot", name="yard")
    assert "mvec-picture" in threads()
