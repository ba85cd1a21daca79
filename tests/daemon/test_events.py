"""Events on the socket. Every start gets its end."""
import json
import subprocess
from pathlib import Path

import pytest

import footage
import scenes
from programs import BUILD, BULKY, configured, estimate, mvec, records, wait_for
from protocol_client import Client, fields
from relay import Relay
from servers import HttpCamera, RtspCamera

FOR_EVER = "--quiet-time=3600"


@pytest.fixture
def pan():
    """To a fixed camera, one large thing that moves."""
    return scenes.write_y4m("pan.y4m", scenes.panning(192, 128, 60, 2, 0))


def next_event(client, name):
    return next(message for message in iter(lambda: client.until("event")[-1], None) if message["event"] == name)


def test_a_client_gets_the_events_of_the_command_and_no_field(daemon, pan):
    daemon(f"yard={pan}")
    messages = Client().subscribe(content="events").until("end")
    assert [message.get("event", message["notice"]) for message in messages] == ["start", "motion_start", "motion_end", "end"]
    mvec("add", "again", pan)
    for found in messages[1:3], records(mvec("watch", "--events", "--json", "again").stdout):
        for event, wanted in zip(found, estimate("--events", pan), strict=True):
            assert all(event[key] == wanted[key] for key in wanted.keys() - {"stream", "epoch", "time"})
    assert Client().request("subscribe", content="pictures")["error"]["code"] == "bad_value"


def test_a_subscriber_of_fields_gets_no_event_and_a_slow_one_of_both_loses_none(daemon, long_clip):
    server = daemon(*BULKY, "--min-duration=0.05", f"yard={long_clip}")
    slow = Client().subscribe(content="both", delivery="latest")
    assert not [message for message in Client().subscribe().until("end") if "event" in message]
    server.wait_for_state("yard", "ended")
    messages = slow.until("end")
    assert fields(messages) and [message for message in messages if message.get("notice") == "gap"]
    assert [message["event"] for message in messages if "event" in message] == ["motion_start", "motion_end"]


@pytest.mark.parametrize("blow", ["the camera hangs up", "its power is cut", "it is removed", "it is changed",
                                  "the daemon stops"])
def test_a_start_gets_its_end_when(daemon, keep, blow):
    relay = keep(Relay(keep(RtspCamera())))
    Path("mvecd.conf").write_text(f"[stream yard]\nurl = {relay.url}\ntimeout = {1 if 'power' in blow else 60}\n")
    server = daemon("--config", "mvecd.conf", FOR_EVER)
    client = Client().subscribe(content="events")
    start = next_event(client, "motion_start")
    late = Client().subscribe(content="events")
    assert late.subscribe(content="both").until("event")[-1] == start | {"replayed": True}
    assert start["replayed"] is False
    {"the camera hangs up": relay.hang_up, "its power is cut": relay.cut_power, "it is removed": lambda: mvec("remove", "yard"),
     "it is changed": lambda: (Path("mvecd.conf").write_text(f"[stream yard]\nurl = {relay.url}\n"), mvec("reload")),
     "the daemon stops": server.stop}[blow]()
    for each in client, late:
        end = each.until("event")[-1]
        assert (end["event"], end["zone"], end["epoch"], end["reason"]) == ("motion_end", "all", start["epoch"], "interrupted")
    if blow in ("the camera hangs up", "it is changed"):
        assert next_event(client, "motion_start")["time"] > start["time"]


def test_a_change_of_size_ends_an_event():
    Path("clip.h264").write_bytes(b"".join(footage.pan() + footage.pan(size=(160, 112))))
    assert [(event["event"], event["width"]) for event in estimate("--events", "clip.h264")] == [
        ("motion_start", 128), ("motion_end", 128), ("motion_start", 160), ("motion_end", 160)]


def test_watch_ends_what_a_killed_daemon_started(daemon, pan):
    server = daemon("--realtime", "--loop", FOR_EVER, f"yard={pan}")
    with subprocess.Popen([BUILD / "mvec", "watch", "--events", "--json"], stdout=subprocess.PIPE) as watch:
        assert next(event for event in map(json.loads, watch.stdout) if event["event"] != "cut")["event"] == "motion_start"
        server.process.kill()
        server.process.wait()
        last = records(watch.stdout.read())[-1]
    assert (last["event"], last["stream"], last["reason"], watch.returncode) == ("motion_end", "yard", "interrupted", 1)


@pytest.mark.parametrize("command", [["watch"], ["estimate", "--realtime", "--loop", FOR_EVER, "pan.y4m"]], ids=str)
def test_a_command_that_is_told_to_stop_ends_what_it_has_shown(daemon, pan, command):
    daemon("--realtime", "--loop", FOR_EVER, f"yard={pan}")
    with subprocess.Popen([BUILD / "mvec", *command, "--events", "--json"], stdout=subprocess.PIPE) as process:
        assert next(event for event in map(json.loads, process.stdout) if event["event"] != "cut")["event"] == "motion_start"
        process.terminate()
        assert records(process.stdout.read())[-1]["reason"] == "interrupted"


def test_a_camera_that_hangs_up_while_frames_are_being_searched_gives_one_event(daemon, keep):
    def play_burst():
        """On a busy machine, so many frames may be dropped that there is no event."""
        def burst():
            wait_for(lambda: subscribed)
            yield b"".join(footage.pan(size=(128, 96) if configured("SANITIZE") else (256, 192))[:24])

        subscribed, answers = False, iter([(200, {}, burst())])
        camera = keep(HttpCamera({"/": lambda request: next(answers, (404, {}, []))}))
        mvec("add", "yard", f"{camera.url}/")
        client = subscribed = Client().subscribe(content="both", delivery="lossless")
        wait_for(lambda: len(camera.requests) > 2 and (now := server.stream("yard"))["fields"] + now["dropped"] == 23)
        mvec("remove", "yard")
        return [message["event"] for message in client.until("end") if "event" in message]

    slow = "cpu" if configured("SANITIZE") else "scalar"
    server = daemon(f"--backend={slow}", "--max-delay=60", "--timeout=60", "--min-duration=0", "--min-travel=2")
    assert wait_for(play_burst) == ["motion_start", "motion_end"]
