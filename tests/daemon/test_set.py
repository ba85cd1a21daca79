"""Changing a stream while it runs, with `set` or by a reload."""
import json
from pathlib import Path

import pytest

import scenes
from programs import estimate, motion, mvec, wait_for
from protocol_client import Client, fields
from relay import Relay
from servers import RtspCamera

LEFT, RIGHT, NARROW = "0,0 0.5,0 0.5,1 0,1", "0.5,0 1,0 1,1 0.5,1", "0.6,0 1,0 1,1 0.6,1"


def assert_unbroken(taken):
    """On a busy machine frames may be dropped, which a field counts."""
    assert len({field["epoch"] for field in taken}) == 1
    assert [later["frame"] - earlier["frame"] for earlier, later in zip(taken, taken[1:])] == [
        1 + later["dropped"] - earlier["dropped"] for earlier, later in zip(taken, taken[1:])]


@pytest.mark.parametrize("way", ["set", "reload"])
def test_a_camera_keeps_its_connection_its_frames_and_its_other_events(daemon, keep, way):
    relay = keep(Relay(keep(RtspCamera(rate=10))))
    options = {"url": relay.url, "timeout": 60, "max_delay": 60, "quiet_time": 3600, "zone.right": RIGHT, "zone.left": LEFT}

    def write():
        Path("mvecd.conf").write_text("[stream yard]\n" + "".join(f"{key} = {value}\n" for key, value in options.items()))

    def change(**changes):
        options.update(changes)
        write()
        words = [f"{key}={value}" for key, value in changes.items()]
        return (mvec("set", "yard", *words) if way == "set" else mvec("reload")).stdout

    def next_event():
        event = watcher.until("event")[-1]
        return event["event"], event["zone"], event.get("reason")

    write()
    server = daemon("--config", "mvecd.conf")
    client, watcher = Client().subscribe(delivery="lossless"), Client().subscribe(content="events")
    assert {next_event(), next_event()} == {("motion_start", zone, None) for zone in ("left", "right")}
    said = change(**{"zone.right": NARROW, "mask.corner": "0,0 0.1,0 0,0.1", "min_speed": 1})
    assert "until the next reload" in said if way == "set" else said == "".join(
        f"yard.{key}: changed\n" for key in ("zone", "mask", "min_speed"))
    assert [next_event(), next_event()] == [("motion_end", "right", "interrupted"), ("motion_start", "right", None)]
    change(block=8, confidence="yes", distance=3)
    taken = client.take_until(lambda field: field["block"] == 8 and field["frame"] - field["ref"] >= 3)
    assert "confidence" in taken[-1]
    change(**{"zone.right": "none"})
    assert next_event() == ("motion_end", "right", "interrupted")
    assert_unbroken(taken + client.take(3))
    assert server.stream("yard")["reconnections"] == 0 and list(server.stream("yard")["options"]["zone"]) == ["left"]
    mvec("remove", "yard")
    assert next_event() == ("motion_end", "left", "interrupted")


def test_each_field_of_a_file_is_exactly_that_of_the_old_search_or_the_new(daemon, backend, long_clip):
    old, new = ("--method", "full", "--block", "4", "--range", "1"), ("--method", "pyramid", "--block", "8", "--range", "9")
    daemon("--backend", backend, *old, f"a={long_clip}")
    client = Client().subscribe()
    taken = client.take(3)
    mvec("set", "a", "method=pyramid", "block=8", "range=9")
    taken += fields(client.until("end"))
    count = sum(field["block"] == 4 for field in taken)
    assert 3 <= count < len(taken)
    assert motion(taken) == motion(estimate(*old, long_clip)[:count] + estimate(*new, long_clip)[count:])


def test_it_is_kept_for_an_added_stream_and_lasts_until_a_reload_for_a_configured_one(daemon, clip):
    Path("mvecd.conf").write_text(f"[stream configured]\nurl = {clip}\n")
    arguments = "--config", "mvecd.conf", "--state-directory", "state"
    server = daemon(*arguments)
    mvec("add", "added", clip, f"zone.gone={LEFT}", "zone.gone.min_size=5", "block=32")
    mvec("add", "last", clip)
    changes = {"block": 8, "zone.gone": "none", "zone.gate": RIGHT, "zone.gate.min_size": 7}
    for name, until in ("configured", "reload"), ("added", None):
        assert Client().request("set", name=name, options=changes)["result"] == {"restarted": False, "until": until}
    wanted = server.stream("configured")["options"]
    assert (wanted["block"], list(wanted["zone"]), wanted["zone"]["gate"]["min_size"]) == (8, ["gate"], 7)
    assert mvec("reload").stdout == "configured.block: changed\nconfigured.zone: changed\n"
    assert server.stream("configured")["options"]["block"] == 16 and server.stream("added")["options"] == wanted
    server.stop()
    assert [entry["name"] for entry in json.loads(Path("state/streams.json").read_text())["streams"]] == ["added", "last"]
    assert daemon(*arguments).stream("added")["options"] == wanted


def test_other_options_start_it_again_and_a_mistake_changes_nothing(daemon, clip):
    server = daemon()
    mvec("add", "a", clip)
    before = server.wait_for_state("a", "waiting")
    for words, cause in (["block=8", "zone.x.min_size=3"], "has rules, but no corners"), (["mask=0,0 1,0 1,1 0,1"], "mask"):
        assert cause in mvec("set", "a", *words, status=2).stderr
    assert "must be a string" in Client().request("set", name="a", options={"zone": [[0, 0], [1, 0], [1, 1]]})["error"]["message"]
    assert server.stream("a") == before
    assert mvec("set", "a", "decoder_threads=1").stdout == (
        "a: started again\na: the change lasts until the daemon restarts, as it has no state directory\n")
    assert server.stream("a")["epoch"] > before["epoch"]


def test_standard_input_takes_only_what_needs_no_restart(daemon):
    with open(scenes.write_y4m("in.y4m", scenes.panning(32, 32, 3, 1, 0))) as video:
        server = daemon("a=-", stdin=video)
    assert "cannot be read again" in mvec("set", "a", "timeout=9", status=2).stderr
    mvec("set", "a", "block=8")
    assert [field["block"] for field in fields(Client().subscribe().until("end"))] == [8, 8]
    wait_for(lambda: server.stream("a")["state"] == "ended")
