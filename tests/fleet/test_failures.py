"""Three daemons on a cluster of three servers, and what can befall them. bench/fleet.py measures how long it takes."""
import json
import signal
import subprocess
from pathlib import Path

import pytest

from programs import PATIENCE, configured, wait_for
from protocol_client import Client
from waiting import freeze

NAMES = [f"camera {number}" for number in range(6)]


def fill(fleet, camera):
    for name in NAMES:
        fleet.mvec("add", name, *camera)
    return fleet.wait_for_loads(a=2, b=2, c=2)


def moved(before, after):
    assert all(after[name] == before[name] or after[name][1] > before[name][1] for name in before)
    return {name for name in before if after[name] != before[name]}


def owned_by(daemon, owners):
    return {name for name in owners if owners[name][0] == daemon}


def test_a_killed_daemon_a_stopped_one_and_a_new_one_move_only_their_share(cluster, camera):
    a, b, _ = (cluster.join(name) for name in "abc")
    first = fill(cluster, camera)
    a.kill()
    second = cluster.wait_for_loads(b=3, c=3)
    assert moved(first, second) == owned_by("a", first)
    states = {each["name"]: each["state"] for each in cluster.status()["daemons"]}
    assert states == dict(a="unreachable", b="running", c="running")

    cluster.join("d")
    third = cluster.wait_for_loads(b=2, c=2, d=2)
    assert moved(second, third) == owned_by("d", third)

    b.stop()
    assert "b" not in [each["name"] for each in cluster.status()["daemons"]]
    assert moved(third, cluster.wait_for_loads(c=3, d=3)) == owned_by("b", third)


@pytest.mark.slow
def test_the_death_of_the_leader_moves_nothing_and_the_fleet_goes_on(cluster, camera):
    for name in "abc":
        cluster.join(name)
    before = fill(cluster, camera)
    watcher = cluster.watch(NAMES[0])
    assert json.loads(watcher.stdout.readline())["epoch"] == before[NAMES[0]][1]
    cluster.leader("KV_mvec-daemons").kill()
    cluster.mvec("remove", NAMES[5])
    cluster.mvec("add", NAMES[5], *camera)
    cluster.wait_for_heartbeats(10)
    after = cluster.wait_for_loads(a=2, b=2, c=2)
    assert moved(before, after) == {NAMES[5]}

    cluster.members[before[NAMES[0]][0]].stop()
    assert any(json.loads(line)["epoch"] > before[NAMES[0]][1] for line in watcher.stdout)


@pytest.mark.slow
def test_a_daemon_that_is_cut_off_runs_on_and_lets_go_when_it_is_back(cluster, camera):
    a, cable = cluster.join_through_relays("a")
    cluster.join("b"), cluster.join("c")
    before = fill(cluster, camera)
    name = min(owned_by("a", before))
    local = Client(path=a.socket).subscribe(name, delivery="lossless")
    cable.cut()
    during = cluster.wait_for_loads(b=3, c=3)
    assert moved(before, during) == owned_by("a", before)
    assert a.status()["fleet"]["error"] and {each["state"] for each in a.cameras().values()} == {"running"}
    frames = a.cameras()[name]["frames"]

    cable.heal()
    *fields, end = local.until("end")[1:]
    assert end["state"] == "removed" and fields[-1]["frame"] >= frames - 2
    assert {field["epoch"] for field in fields} == {before[name][1]}
    assert all(later["ref"] == earlier["frame"] for earlier, later in zip(fields, fields[1:]))
    after = cluster.wait_for_loads(a=2, b=2, c=2)
    assert moved(during, after) == owned_by("a", after)
    assert {name: (member.name, each["epoch"]) for member in cluster.members.values()
            for name, each in member.cameras().items()} == after


@pytest.mark.slow
def test_when_all_of_nats_is_away_nobody_is_taken_for_dead(cluster, camera):
    members = [cluster.join(name) for name in "abc"]
    before = fill(cluster, camera)
    for server in cluster.servers:
        server.kill()
    name, start = next(iter(members[0].cameras().items()))
    wait_for(lambda: members[0].cameras()[name]["frames"] > start["frames"] + 100)  # longer than a daemon may be silent
    assert all("still trying" in member.log() for member in members)
    for server in cluster.servers:
        server.start()
    wait_for(lambda: all("working again" in member.log() for member in members))
    cluster.wait_for_heartbeats(3)
    assert cluster.wait_for_loads(a=2, b=2, c=2) == before


@pytest.mark.slow
def test_a_frozen_daemon_loses_its_cameras_and_learns_that(fleet, camera):
    a, _, _ = (fleet.join(name) for name in "abc")
    before = fill(fleet, camera)
    freeze(a.process)
    during = fleet.wait_for_loads(b=3, c=3)
    a.process.send_signal(signal.SIGCONT)
    after = fleet.wait_for_loads(a=2, b=2, c=2)
    assert moved(during, after) == owned_by("a", after) and moved(before, after) >= owned_by("a", before)


@pytest.mark.slow
def test_a_daemon_starts_serves_and_stops_without_nats(fleet, camera, clip):
    fleet.mvec("add", "yard", *camera)
    fleet.servers[0].kill()
    early, brief = (fleet.start(name, "", f"own={clip}") for name in ("early", "brief"))
    assert len(Client(path=early.socket).subscribe().until("end")) == 13
    wait_for(lambda: "cannot connect to NATS at nats://127.0.0.1:" in early.log())
    brief.stop()
    fleet.servers[0].start()
    assert fleet.wait_for_state("yard", "running")["daemon"] == "early"
    freeze(fleet.servers[0].process)
    early.stop()
    assert "without waiting for NATS" in early.log() or "cannot tell the fleet" in early.log()


def test_a_daemon_that_stops_in_a_brief_outage_waits_to_say_so(fleet, restless_camera):
    a, client = fleet.join("a"), fleet.client()
    fleet.mvec("add", "yard", *restless_camera)
    wait_for(lambda: client.events("yard"))
    fleet.servers[0].kill()
    a.process.terminate()
    wait_for(lambda: "stopping on SIGTERM" in a.log())
    fleet.servers[0].start()
    assert a.process.wait(PATIENCE) == 0 and fleet.status()["daemons"] == [] and len(fleet.client().events("yard")) == 2


def test_servers_that_come_back_empty_are_set_up_again(fleet, camera):
    a, cable = fleet.join_through_relays("a")
    fleet.mvec("add", "old", *camera)
    fleet.wait_for_loads(a=1)
    cable.cut()
    server = fleet.servers[0]
    server.kill()
    Path(server.name).rename("lost")
    server.start()
    for name in NAMES:  # so that the new records reach past the old ones' revisions
        fleet.mvec("add", name, *camera)
    cable.heal()
    assert sorted(fleet.wait_for_loads(a=6)) == sorted(a.cameras()) == NAMES
    assert a.log().count("NATS has lost the fleet's records") == 1


def test_a_daemon_stops_even_if_libnats_hangs_as_it_closes(fleet, quick_timers, monkeypatch):
    if configured("SANITIZE"):
        pytest.skip("the sanitizers must be loaded first")
    subprocess.run([*configured("CC").split(), "-shared", "-fPIC", "-x", "c", "-", "-o", "hang.so"], check=True, input=b"""
        #include <unistd.h>
        void natsConnection_Destroy(void *connection) { while (connection) pause(); }""")
    monkeypatch.setenv("LD_PRELOAD", str(Path("hang.so").resolve()))
    a = fleet.join("a")
    monkeypatch.delenv("LD_PRELOAD")
    a.stop()
    assert "exiting without tidying up" in a.log() and fleet.status()["daemons"] == []
