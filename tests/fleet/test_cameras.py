"""Adding and removing a fleet's cameras, their records, and who runs them."""
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from programs import BUILD, SOURCE, mvec, run, wait_for
from protocol_client import Client
from terminal import Terminal


def test_load_follows_capacity_and_the_rest_is_unassigned(fleet, camera):
    small, _ = fleet.join("small", "capacity = 2"), fleet.join("large", "capacity = 4")
    for number in range(3):
        fleet.mvec("add", f"c{number}", *camera)
    fleet.wait_for_loads(small=1, large=2)
    for number in range(3, 8):
        fleet.mvec("add", f"c{number}", *camera)
    owners = fleet.wait_for_loads(small=2, large=4, unassigned=2)
    table = fleet.mvec("status").stdout
    assert "2 of 2 daemons running; 8 streams, 2 unassigned" in table and re.search(r"small +running +2 +2 ", table)
    assert len(re.findall(r"(?m)^c\d +unassigned +- ", table)) == 2 and len(re.findall(r"c\d +running +large ", table)) == 4
    assert table.count("no daemon has room for it") == 2
    assert fleet.mvec("status", "--names").stdout.split() == [f"c{number}" for number in range(8)]

    fleet.mvec("remove", next(name for name in owners if owners[name][0] == "large"))
    fleet.wait_for_loads(small=2, large=4, unassigned=1)
    small.config.write_text(small.config.read_text().replace("capacity = 2", "capacity = 0\nfleet = other"))
    assert mvec("reload", "--socket", small.socket).stdout.startswith("nats.capacity: changed\nnats.fleet: takes effect")
    assert Client(path=small.socket).request("reload")["result"] == \
        dict(added=[], changed=[], removed=[], needs_restart=["nats.fleet"])
    fleet.wait_for_loads(small=0, large=4, unassigned=3)
    assert "In the fleet 'mvec' as small, with 0 of at most 0 cameras." in mvec("status", "--socket", small.socket).stdout


def test_cameras_wait_for_the_first_daemon_and_fleets_are_apart(fleet, camera):
    assert "there is no fleet named 'mvec'" in fleet.mvec("status", status=1).stderr
    assert "no daemon has joined the fleet 'mvec'" in fleet.mvec("add", "yard", *camera).stderr
    fleet.join("stranger", "fleet = other")
    assert fleet.cameras()["yard"]["state"] == "unassigned" and fleet.status()["daemons"] == []
    assert json.loads(fleet.mvec("status", "--json", "--nats-fleet", "other").stdout)["streams"] == []
    fleet.join("a")
    fleet.wait_for_loads(a=1, stranger=0)
    assert not fleet.mvec("add", "gate", *camera).stderr


def test_a_server_without_jetstream_is_named_while_mvec_still_tries(fleet):
    fleet.servers[0].kill()
    config = Path(f"{fleet.servers[0].name}.conf")
    config.write_text(re.sub("jetstream.*", "", config.read_text()))
    fleet.servers[0].start()
    assert re.search("JetStream is off .*-js.*; still trying", fleet.watch().stderr.readline())


def test_daemons_with_one_config_have_names_of_their_own(fleet, camera, daemon):
    Path("same.conf").write_text(f"[nats]\nservers = {fleet.url}\n")
    started = [daemon("--config", "same.conf", "--socket", f"{number}.sock") for number in range(2)]
    for name in "yard", "gate":
        fleet.mvec("add", name, *camera)
    wait_for(lambda: len({each["daemon"] for each in fleet.cameras().values()} - {None}) == len(started))


@pytest.mark.parametrize("words, status, cause", [
    (["add", "yard", "a.mp4"], 1, "already a stream named 'yard'"),
    (["add", "a/b", "a.mp4"], 2, "a stream's name is"),
    (["add", "gate", "-"], 2, "standard input"),
    (["add", "gate", "gopher://x/y"], 2, "scheme"),
    (["add", "gate", b"\xff.mp4"], 2, "not UTF-8"),
    (["add", "gate", "a.mp4", "blok=8"], 2, "did you mean 'block'"),
    (["add", "gate", "a.mp4", "block=9"], 2, "block must be"),
    (["add", "gate", "a.mp4", "block"], 2, "option 1 is not KEY=VALUE"),
    (["remove", "gate"], 1, "no camera named 'gate'"),
    (["watch", "yard", "gate"], 1, "no stream named 'gate'"),
    (["status", "--socket", "a.sock"], 2, "choose one of --socket and --nats"),
    (["status", "--nats-fleet", "a.*"], 2, "a fleet's name is"),
])
def test_a_mistake_is_named_and_changes_nothing(fleet, camera, words, status, cause):
    fleet.mvec("add", "yard", *camera)
    before = fleet.client().bucket("mvec-cameras")
    assert cause in fleet.mvec(*words, status=status).stderr
    assert fleet.client().bucket("mvec-cameras") == before


def test_of_many_who_add_one_name_at_once_one_succeeds(fleet):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda number: run("mvec", "add", "--nats", fleet.url, "yard", f"rtsp://u:{number}@127.0.0.1:1/"),
                                range(6)))
    assert sorted(done.returncode for done in results) == [0, 1, 1, 1, 1, 1]
    winner = [done.returncode for done in results].index(0)
    assert [each["url"] for each in fleet.client().bucket("mvec-secrets").values()] == [f"rtsp://u:{winner}@127.0.0.1:1/"]


def test_the_epoch_rises_whatever_the_clocks_say(fleet, camera):
    fleet.mvec("add", "yard", *camera)
    ahead = int(time.time() + 86400) * 10**6
    fleet.client().put("mvec-cameras", "lease.yard", dict(version=1, daemon=None, epoch=ahead, camera=1))
    a = fleet.join("a")
    assert fleet.wait_for_loads(a=1)["yard"] == ("a", ahead + 1)
    fleet.mvec("remove", "yard")
    fleet.mvec("add", "yard", *camera)
    assert fleet.wait_for_loads(a=1)["yard"] == ("a", ahead + 2)

    mvec("reload", "--socket", a.socket)
    fleet.wait_for_heartbeats(1)
    assert a.cameras()["yard"]["epoch"] == ahead + 2
    a.config.write_text(a.config.read_text() + "[defaults]\nblock = 8\ntimeout = 9\n")
    assert mvec("reload", "--socket", a.socket).stdout == "yard: started again\n"
    wait_for(lambda: a.cameras()["yard"]["options"]["block"] == 8)
    assert a.cameras()["yard"]["epoch"] == fleet.client().bucket("mvec-cameras")["lease.yard"]["epoch"] == ahead + 3


def test_the_records_are_as_the_manual_shows_them(fleet):
    fleet.join("a")
    fleet.mvec("add", "yard", "rtsp://viewer:hush@127.0.0.1:1/main", "block=8")
    fleet.wait_for_state("yard", "retrying")
    client = fleet.client()
    client.put("mvec-cameras", "lease.gone", dict(version=1, daemon=None, epoch=7, camera=1))
    wait_for(lambda: "lease.gone" not in client.bucket("mvec-cameras"))
    stored = [record for bucket in ("cameras", "secrets", "daemons") for record in client.bucket(f"mvec-{bucket}").values()]
    shown = [json.loads(text) for text in re.findall(r'`(\{"version.*?)`', (SOURCE / "docs/fleet.md").read_text())]
    assert [sorted(record) for record in stored] == [sorted(record) for record in shown]
    assert {record["version"] for record in stored} == {1}


def test_records_that_others_write_are_run_or_named_as_wrong(fleet, camera):
    a, client = fleet.join("a"), fleet.client()
    good = dict(version=1, url=camera[0], options=dict(realtime=True, loop="yes", block=8), remark="unknown")
    wrong = {"later": (good | dict(version=2), "a later release"), "text": (b"\xff{", "not a JSON object"),
             "bare": (dict(version=1), "needs a string as its 'url'"), "input": (good | dict(url="-"), "standard input"),
             "option": (good | dict(options=dict(blok=8)), "did you mean"), "secret": (good | dict(secret=">"), "its secret")}
    client.put("mvec-cameras", "lease.good", dict(epoch=2**63 - 1, daemon=7))
    client.put("mvec-daemons", "stranger", [])
    for key in "camera.a=2Fb", "camera.=67ood", "camera.a.b", "other":
        client.put("mvec-cameras", key, good)
    for name, record in {"good": good, **{name: wrong[name][0] for name in wrong}}.items():
        client.put("mvec-cameras", f"camera.{name}", record)
    assert fleet.wait_for_state("good", "running")["options"]["block"] == 8
    for name, (_, cause) in wrong.items():
        assert cause in fleet.wait_for_state(name, "failed")["error"]
        fleet.mvec("remove", name)
    wait_for(lambda: list(a.cameras()) == list(fleet.cameras()) == ["good"])

    for subject in "$KV.mvec-cameras.lease.secret", "$KV.mvec-cameras.camera.secret", "$KV.mvec-cameras.camera.good":
        assert client.request("$JS.API.STREAM.PURGE.KV_mvec-cameras", dict(filter=subject))["success"]
    wait_for(lambda: a.cameras() == {})
    assert fleet.cameras() == {}


def test_a_daemons_own_stream_is_shown_and_keeps_its_name(fleet, camera):
    a = fleet.join("a", "", "--realtime", "--loop", f"yard={camera[0]}")
    assert (fleet.cameras()["yard"]["origin"], fleet.cameras()["yard"]["daemon"]) == ("command_line", "a")
    fleet.mvec("add", "yard", *camera)
    wait_for(lambda: any("a stream of its own by that name" in (each["error"] or "") for each in fleet.status()["streams"]))
    mvec("remove", "--socket", a.socket, "yard")
    assert fleet.wait_for_state("yard", "running")["origin"] == "fleet"
    assert "remove it with --nats" in mvec("remove", "--socket", a.socket, "yard", status=1).stderr


def test_the_live_view_follows_the_fleet(fleet, camera, keep):
    fleet.join("a")
    terminal = keep(Terminal([BUILD / "mvec", "status", "--watch", "--nats", fleet.url]))
    terminal.expect("No streams")
    fleet.mvec("add", "yard", *camera)
    terminal.expect(r"yard +running +a +\d+ +0 ")


def test_the_events_are_kept_as_long_as_the_config_says(fleet):
    def days():
        return client.request("$JS.API.STREAM.INFO.mvec-events").get("config", {}).get("max_age", 0) / 86400e9

    client = fleet.client()
    fleet.join("a")
    wait_for(lambda: days() == 7)
    fleet.join("b", "event_days = 30")
    wait_for(lambda: days() == 30)


def test_a_cluster_has_three_copies_of_everything(cluster):
    cluster.join("a")
    client = cluster.client()
    streams = wait_for(lambda: len(found := client.request("$JS.API.STREAM.LIST")["streams"]) == 4 and found)
    assert [stream["config"]["num_replicas"] for stream in streams] == [3] * 4
