"""Fields and events through NATS."""
import json
import re
import signal
import urllib.request
from pathlib import Path

import pytest

import figures
import footage
import scenes
from fleets import Fleet, reserve_port
from nats_client import token
from programs import BUILD, BULKY, PATIENCE, SOURCE, estimate, motion, records, wait_for
from protocol_client import Client, fields, parse_field
from waiting import freeze

BULKY_OPTIONS = "method=full", "block=4", "range=1"


def kinds(events):
    return [event["event"] for event in events]


@pytest.mark.parametrize("max_payload", [1 << 20, 4096])
def test_watching_a_file_gives_every_field_whatever_fits_in_a_message(keep, long_clip, max_payload):
    fleet = keep(Fleet(more=f"max_payload: {max_payload}"))
    fleet.join("a")
    fleet.mvec("add", "yard", long_clip, *BULKY_OPTIONS)
    done = fleet.mvec("watch", "--json")
    assert motion(records(done.stdout)) == motion(estimate(*BULKY, long_clip)) and not done.stderr
    assert not fleet.mvec("watch", "yard").stdout  # it has ended


def test_a_daemon_of_any_backend_publishes_the_fields_of_the_scalar_code(fleet, backend):
    Path("yard.h264").write_bytes(b"".join(footage.pan("h264", (322, 242))))
    member = fleet.join("a", "", "--backend", backend)
    fleet.mvec("add", "yard", "yard.h264")
    assert motion(records(fleet.mvec("watch", "--json").stdout)) == motion(estimate("--backend", "scalar", "yard.h264"))
    assert member.cameras()["yard"]["decoder"] == {"cpu": "software", "cuda": "nvdec"}[backend]


@pytest.mark.parametrize("names", [["yard"], []])
def test_a_file_does_not_start_for_a_watcher_of_the_one_before(fleet, clip, names):
    fleet.join("a")
    for _ in range(2):
        fleet.mvec("add", "yard", clip)
        fleet.wait_for_state("yard", "waiting")
        assert len(records(fleet.mvec("watch", "--json", *names).stdout)) == 11
        fleet.mvec("remove", "yard")


def test_watch_can_end_while_fields_pour_in(fleet, long_clip):
    fleet.join("a")
    fleet.mvec("add", "yard", long_clip, "loop=yes", *BULKY_OPTIONS)
    for _ in range(5):
        assert len(records(fleet.mvec("watch", "--json", "--count=2").stdout)) == 2


@pytest.fixture
def slow_nats(monkeypatch):
    """Makes later programs slow to take a message, and spoils the memory that they free."""
    def begin():
        monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests/slow_nats.so"))
        monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165")
        monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")

    if not (BUILD / "tests/slow_nats.so").exists():
        pytest.skip("built without cmocka")
    return begin


def test_a_watch_can_end_while_a_message_is_being_read(fleet, clip, slow_nats):
    fleet.join("a")
    fleet.mvec("add", "yard", clip, "loop=yes")
    slow_nats()
    assert len(records(fleet.mvec("watch", "--json", "--count=2").stdout)) == 2


def test_a_daemon_can_stop_while_messages_are_being_read(fleet, slow_nats):
    slow_nats()
    member, client = fleet.join("a"), fleet.client()
    wait_for(lambda: fleet.status()["daemons"])
    for _ in range(100):
        client.publish("mvec.ask", b"")
    member.stop()
    assert member.process.returncode == 0


def test_a_field_of_over_a_mebibyte_arrives_whole(fleet):
    clip = scenes.write_y4m("large.y4m", scenes.panning(2560, 1440, 3, 1, 0))
    fleet.join("a")
    fleet.mvec("add", "yard", clip, *BULKY_OPTIONS)
    assert motion(records(fleet.mvec("watch", "--json", "yard").stdout)) == motion(estimate(*BULKY, clip))


def test_fields_go_only_while_someone_asks(fleet, camera):
    a, client = fleet.join("a"), fleet.client()
    published = client.subscribe("mvec.fields.>")
    for name in "yard", "gate":
        fleet.mvec("add", name, *camera)
    client.publish("mvec.ask", b"events")
    wait_for(lambda: a.cameras().get("gate", {}).get("fields", 0) > 5)
    assert published.empty()
    client.publish("mvec.ask.yard")
    first = published.get(timeout=PATIENCE)
    field = parse_field(first.body[8:])
    assert field["stream"] == "yard" and first.headers == {
        "Mvec-Epoch": str(field["epoch"]), "Mvec-Sequence": str(field["frame"]),
        "Mvec-Offset": "0", "Mvec-Size": str(len(first.body))}
    wait_for(lambda: a.cameras()["yard"]["frames"] > field["frame"] + 70)
    assert {message.subject for message in published.queue} == {"mvec.fields.yard"}
    assert parse_field(published.queue[-1].body[8:])["frame"] < field["frame"] + 60


def test_a_name_is_one_token_whatever_it_holds(fleet, restless_camera):
    names = ["*", ">", "a.b", "a b", "a", "$SYS.x", "äö" * 32, "a-_%2E"]
    fleet.join("a")
    heard = fleet.client().subscribe("mvec.events.>")
    for name in names:
        fleet.mvec("add", name, *restless_camera, "max_fps=10")
    subjects = {}
    while len(subjects) < len(names):
        message = heard.get(timeout=PATIENCE)
        subjects[json.loads(message.body)["stream"]] = message.subject
    assert subjects == {name: f"mvec.events.{token(name)}" for name in names}
    for name in names[:3]:
        assert {record["stream"] for record in records(fleet.mvec("watch", "--json", "--count=3", name).stdout)} == {name}
    fleet.mvec("remove", "*")
    assert set(fleet.cameras()) == set(names) - {"*"}


def piece(client, body, epoch, sequence, start=0, end=None):
    client.publish("mvec.fields.yard", body[start:end],
                   headers={"Mvec-Epoch": epoch, "Mvec-Sequence": sequence, "Mvec-Offset": start, "Mvec-Size": len(body)})


def test_watch_discards_a_former_owner_and_reports_what_is_lost(fleet, clip):
    a, client = fleet.join("a"), fleet.client()
    published = client.subscribe("mvec.fields.yard")
    fleet.mvec("add", "yard", clip)
    fleet.mvec("watch", "yard")
    bodies = [published.get(timeout=PATIENCE).body for _ in range(11)]
    epoch = a.cameras()["yard"]["epoch"]
    a.stop()
    asks = client.subscribe("mvec.ask.yard")
    watcher = fleet.watch("yard")
    asks.get(timeout=PATIENCE)
    piece(client, bodies[0], epoch - 1, 1)
    piece(client, bodies[1], epoch + 1, 2, 0, 50)
    piece(client, bodies[2], epoch, 3)
    piece(client, bodies[1], epoch + 1, 2, 50)
    piece(client, bodies[3], epoch + 1, 4, 0, 50)
    piece(client, bodies[4], epoch + 1, 5, 50)
    piece(client, b"no field", epoch + 1, 6)
    piece(client, bodies[6], epoch + 1, 7)
    client.publish("mvec.ends.yard", dict(notice="end", stream="yard", state="failed", error="stale", epoch=epoch, fields=3))
    client.publish("mvec.ends.yard", dict(notice="end", stream="yard", state="ended", error=None, epoch=epoch + 1, fields=11))
    output, errors = watcher.communicate(timeout=PATIENCE)
    assert [record["frame"] for record in records(output)] == [2, 7] and watcher.returncode == 0
    assert re.findall(r"(\d+) fields were skipped", errors) == ["1", "1", "1", "4"] and "passing over a message" in errors


def test_watch_ends_with_a_removal_a_failure_or_its_reader(fleet, camera):
    fleet.mvec("add", "yard", *camera)
    asks = fleet.client().subscribe("mvec.ask.yard")
    watcher = fleet.watch("yard")
    asks.get(timeout=PATIENCE)
    fleet.servers[0].kill()
    freeze(watcher)
    fleet.servers[0].start()
    fleet.mvec("remove", "yard")
    watcher.send_signal(signal.SIGCONT)
    assert watcher.wait(PATIENCE) == 0

    fleet.join("a")
    fleet.mvec("add", "yard", "/missing.mp4")
    assert "No such file" in fleet.mvec("watch", "yard", status=1).stderr
    fleet.mvec("add", "gate", *camera)
    watcher = fleet.watch("gate")
    watcher.stdout.readline()
    watcher.stdout.close()
    assert watcher.wait(PATIENCE) == -signal.SIGPIPE and not watcher.stderr.read()


def test_events_are_those_of_the_command_and_are_kept_for_later(fleet):
    clip = scenes.write_y4m("pan.y4m", scenes.panning(192, 128, 60, 2, 0))
    fleet.join("a")
    fleet.mvec("add", "yard", clip)
    live = records(fleet.mvec("watch", "--events", "--json").stdout)
    assert kinds(live) == ["motion_start", "motion_end"] and fleet.client().events("yard") == live
    for event, wanted in zip(live, estimate("--events", clip), strict=True):
        assert all(event[key] == wanted[key] for key in wanted.keys() - {"stream", "epoch", "time"})
    assert not fleet.mvec("watch", "--events").stdout


@pytest.mark.parametrize("blow", ["stop", "kill"])
def test_a_start_gets_one_end_when_its_daemon_goes(fleet, restless_camera, blow):
    a, client = fleet.join("a"), fleet.client()
    asks = client.subscribe("mvec.ask")
    watcher = fleet.watch("--events", "--count=6")
    asks.get(timeout=PATIENCE)
    fleet.mvec("add", "yard", *restless_camera, "zone.left=0,0 0.5,0 0.5,1 0,1", "zone.rechts=0.5,0 1,0 1,1 0.5,1")
    wait_for(lambda: len(client.events("yard")) == 2)
    getattr(a, blow)()
    fleet.join("b")
    events = records(watcher.communicate(timeout=PATIENCE)[0])
    assert kinds(events) == ["motion_start"] * 2 + ["motion_end"] * 2 + ["motion_start"] * 2 and client.events("yard") == events
    assert {(end["zone"], end["epoch"], end["reason"]) for end in events[2:4]} == \
        {(start["zone"], start["epoch"], "interrupted") for start in events[:2]}
    assert events[4]["epoch"] > events[0]["epoch"]


def test_a_late_watcher_is_told_of_a_start_and_a_removal_ends_what_a_dead_daemon_began(fleet, restless_camera):
    a, client = fleet.join("a"), fleet.client()
    fleet.mvec("add", "yard", *restless_camera)
    start = wait_for(lambda: client.events("yard"))[0]
    watcher = fleet.watch("--events", "yard")
    assert json.loads(watcher.stdout.readline()) == start | dict(replayed=True)
    a.kill()
    fleet.mvec("remove", "yard")
    assert kinds(client.events("yard")) == ["motion_start", "motion_end"]
    assert kinds(records(watcher.stdout.read())) == ["motion_end"] and watcher.wait(PATIENCE) == 0


def test_only_a_start_from_before_the_watch_is_marked_as_replayed(fleet, restless_camera):
    fleet.join("a")
    client = fleet.client()
    fleet.mvec("add", "yard", *restless_camera)
    wait_for(lambda: client.events("yard"))
    watcher = fleet.watch("--events", "--count=2")
    old = json.loads(watcher.stdout.readline())
    fleet.mvec("add", "gate", *restless_camera)
    new = json.loads(watcher.stdout.readline())
    assert kinds([old, new]) == ["motion_start"] * 2 and (old["stream"], new["stream"]) == ("yard", "gate")
    assert old["replayed"] is True and not new.get("replayed") and not client.events("yard")[0].get("replayed")


def test_a_watcher_that_missed_a_dead_daemons_start_is_not_given_its_end(fleet, restless_camera):
    a, client = fleet.join("a"), fleet.client()
    fleet.mvec("add", "yard", *restless_camera)
    wait_for(lambda: client.events("yard"))
    a.kill()
    asks = client.subscribe("mvec.ask.yard")
    watcher = fleet.watch("--events", "yard")
    asks.get(timeout=PATIENCE)
    fleet.mvec("remove", "yard")
    output, errors = watcher.communicate(timeout=PATIENCE)
    assert len(client.events("yard")) == 2 and not output and "yard: its daemon, a, does not answer" in errors


def test_two_daemons_streams_of_one_name_are_pointed_out(fleet, camera):
    for name in "ab":
        fleet.join(name, "", "--realtime", "--loop", f"own={camera[0]}", f"{name}={camera[0]}")
    assert [(each["name"], bool(each["error"])) for each in fleet.status()["streams"]] == \
        [("a", False), ("b", False), ("own", True), ("own", True)]
    assert "own: another daemon has a stream of this name" in fleet.mvec("watch", "--count=1", "own").stderr


def test_a_daemons_own_stream_gets_its_end_after_a_crash(fleet, restless_camera):
    arguments, client = ("--realtime", "--loop", "--quiet-time=3600", f"own={restless_camera[0]}"), fleet.client()
    first = fleet.join("a", "", *arguments)
    wait_for(lambda: client.events("own"))
    first.kill()
    fleet.join("a", "", *arguments)
    stored = wait_for(lambda: len(found := kinds(client.events("own"))) == 3 and found)
    assert stored == ["motion_start", "motion_end", "motion_start"]


def test_a_former_owners_late_events_neither_repeat_an_end_nor_hide_a_start(fleet, restless_camera):
    def stored():
        return [(event["event"], event["epoch"]) for event in client.events("yard") if event["zone"]]

    (a, cable), client = fleet.join_through_relays("a"), fleet.client()
    fleet.configure("mvec-events", duplicate_window=10**8)
    clip = scenes.write_y4m("cuts.y4m", scenes.panning(192, 128, 30, 2, 0) + scenes.panning(192, 128, 30, 2, 0, seed=2))
    fleet.mvec("add", "yard", clip, *restless_camera[1:])
    [(_, old)] = wait_for(stored)
    wait_for(lambda: a.status()["fleet"]["events_waiting"] == 0)  # or it would send that start again
    cable.cut()
    b = fleet.join("b")
    new = wait_for(lambda: stored()[2:])[0][1]
    b.kill()
    cable.heal()
    wait_for(lambda: a.cameras() == {} and a.status()["fleet"]["events_waiting"] == 0)
    assert client.events("yard")[-1]["epoch"] == old
    fleet.mvec("remove", "yard")
    assert stored() == [("motion_start", old), ("motion_end", old), ("motion_start", new), ("motion_end", new)]


def test_events_wait_out_an_outage_and_are_stored_once_in_order(fleet, busy_camera):
    a, cable = fleet.join_through_relays("a")
    local = Client(path=a.socket).subscribe(content="events")
    fleet.mvec("add", "yard", *busy_camera)
    wait_for(lambda: fleet.client().events("yard"))
    cable.cut()
    wait_for(lambda: a.status()["fleet"]["events_waiting"] >= 6)
    cable.heal()
    wait_for(lambda: a.status()["fleet"]["events_waiting"] == 0)
    a.stop()
    heard = [message for message in local.until("bye") if message.pop("notice") == "event"]
    assert len(heard) > 6 and fleet.client().events("yard") == heard


def test_a_stalled_server_costs_local_clients_nothing_and_the_loss_is_counted(fleet, long_clip, keep):
    port = keep(reserve_port()).getsockname()[1]
    metrics = ["--metrics", str(port)] if "HAVE_METRICS 1" in (BUILD / "config.h").read_text() else []
    a, client = fleet.join("a", "", *metrics), fleet.client()
    published = client.subscribe("mvec.fields.yard")
    fleet.mvec("add", "yard", long_clip, "loop=yes", *BULKY_OPTIONS)
    fleet.wait_for_state("yard", "waiting")
    client.publish("mvec.ask")
    published.get(timeout=PATIENCE)
    freeze(fleet.servers[0].process)
    local, frames = Client(path=a.socket).subscribe(delivery="lossless"), []
    while not a.status()["fleet"]["fields_lost"]:
        frames += [field["frame"] for field in fields(local.take(200))]
    assert frames == list(range(frames[0], frames[0] + len(frames)))
    if metrics:
        page = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        values = dict(re.findall(r"(?m)^(mvecd_fleet\w+) (\d+)$", page))
        assert int(values["mvecd_fleet_lost_fields_total"]) > 0 and values["mvecd_fleet_cameras"] == "1"
        assert set(values) == set(re.findall(r"mvecd_fleet\w+", (SOURCE / "docs/metrics.md").read_text()))
    fleet.servers[0].process.send_signal(signal.SIGCONT)
    local.close()
    # The fields that were on their way may come first.
    wait_for(lambda: records(fleet.mvec("watch", "--json", "--count=1").stdout)[0]["frame"] > frames[-1])


def test_objects_go_without_vectors_and_crossings_in_one_frame_are_all_stored(fleet):
    walk, client = figures.two_abreast(), fleet.client()
    fleet.join("a")
    with_vectors = client.subscribe("mvec.fields.>")
    fleet.mvec("add", "yard", walk, "objects=yes")
    found = records(fleet.mvec("watch", "--objects", "--json", "yard").stdout)
    assert [record["objects"] for record in found] == [record["objects"] for record in estimate("--objects", walk)]
    assert "dx" not in found[0] and with_vectors.empty()
    fleet.mvec("add", "gate", walk, "line.door=0.5,0 0.5,1", "line.same=0.5,0 0.5,1")
    crossings = [event for event in records(fleet.mvec("watch", "--events", "--json", "gate").stdout) if "line" in event]
    assert sorted((event["line"], event["object"]) for event in crossings) == [("door", 1), ("door", 2), ("same", 1), ("same", 2)]
    assert len({event["frame"] for event in crossings}) == 1
