"""What removed cameras leave behind, and the epochs of those that come back."""
import itertools
import json
import time

import pytest

from fleets import NEWEST_SERVER, Fleet, Tripwire
from programs import mvec, wait_for

pytestmark = pytest.mark.usefixtures("quick_timers")

AHEAD = int(time.time() + 86400) * 10**6


def leases(client):
    """Their cameras' names, for markers too."""
    stored = client.stored("KV_mvec-cameras", "$KV.mvec-cameras.lease.*")
    return {message.subject.rpartition(".")[2] for message in stored} - {"="}


def put_lease(client, name, epoch):
    client.put("mvec-cameras", f"lease.{name}", dict(version=1, daemon=None, epoch=epoch, camera=1))


@pytest.mark.slow
@pytest.mark.parametrize("size, undeletable", [(3, False), (3, True), (1, True)])
def test_a_removed_cameras_lease_goes_and_it_comes_back_in_a_later_epoch(keep, release, size, undeletable, camera):
    fleet = keep(Fleet(size, program=release))
    if undeletable:
        fleet.make_undeletable_buckets()
    for name in "yard", "gate":
        fleet.mvec("add", name, *camera)
    client = fleet.client()
    put_lease(client, "yard", AHEAD)
    members = fleet.join("a"), fleet.join("b")
    before = fleet.wait_for_loads(a=1, b=1)
    fleet.mvec("remove", "yard")
    wait_for(lambda: "lease.yard" not in client.bucket("mvec-cameras"))
    assert leases(client) == ({"gate", "yard"} if undeletable and size > 1 else {"gate"})
    assert fleet.cameras()["gate"]["epoch"] == before["gate"][1]

    for member in members:
        member.stop()
    fleet.restart_servers()
    assert list(fleet.cameras()) == ["gate"]
    fleet.mvec("add", "yard", *camera)
    fleet.join("c")
    assert fleet.wait_for_loads(c=2)["yard"][1] > before["yard"][1] > AHEAD


def test_old_leases_go_and_a_camera_with_no_daemon_keeps_its_lease(fleet, camera):
    fleet.mvec("add", "idle", *camera)
    client = fleet.client()
    for number in range(200):
        put_lease(client, f"gone{number}", AHEAD - number)
    put_lease(client, "idle", 7)
    put_lease(client, "absurd", 2**53 - 2)
    fleet.join("a", "capacity = 0")
    wait_for(lambda: leases(client) == {"idle", "absurd"})
    assert client.bucket("mvec-cameras")["epoch_floor"] == dict(version=1, epoch=AHEAD)


@pytest.mark.parametrize("undeletable", [False, True])
def test_a_camera_that_comes_back_as_its_lease_is_erased_stays(keep, release, undeletable, camera):
    fleet = keep(Fleet(program=release))
    if undeletable:
        fleet.make_undeletable_buckets()
    fleet.mvec("add", "yard", *camera)
    put_lease(fleet.client(), "yard", AHEAD)
    fleet.mvec("remove", "yard")
    erasure = rb'STREAM.MSG.DELETE|"filter":"\$KV.mvec-cameras.lease.yard"'
    wire = keep(Tripwire(fleet.servers[0], erasure, lambda: fleet.mvec("add", "yard", *camera)))
    a = fleet.join("a", servers=wire.url)
    wait_for(lambda: wire.tripped and "yard" in fleet.cameras())
    assert fleet.wait_for_loads(a=1)["yard"] == ("a", AHEAD + 1) and "removed cameras stay" not in a.log()
    a.stop()  # while its way to the server is still open


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 3])
def test_leases_that_a_crash_brings_back_are_in_nobodys_way(keep, size, camera):
    """The server forgets that a record was replaced, once the one that replaced it is erased."""
    fleet = keep(Fleet(size, program=NEWEST_SERVER))
    fleet.mvec("add", "gate", *camera)
    client = fleet.client()
    for name, epoch in itertools.product(("yard", "gone"), (AHEAD - 1, AHEAD)):
        put_lease(client, name, epoch)
    fleet.join("a")
    wait_for(lambda: leases(client) == {"gate"})
    fleet.wait_for_heartbeats(2)
    fleet.restart_servers()
    fleet.mvec("add", "yard", *camera)
    assert fleet.wait_for_loads(a=2)["yard"] == ("a", AHEAD + 1)
    client = fleet.client()
    wait_for(lambda: leases(client) == {"gate", "yard"})


@pytest.mark.slow
def test_leases_stay_while_a_daemon_runs_that_knows_no_floor(fleet):
    def beat():
        client.put("mvec-daemons", "older", dict(version=1, name="older", capacity=0, ready=False))
        fleet.wait_for_heartbeats(1)

    fleet.join("a")
    client = fleet.client()
    beat()
    put_lease(client, "gone", AHEAD)
    for _ in range(5):
        beat()
    assert leases(client) == {"gone"}
    client.publish("$KV.mvec-daemons.older", headers={"KV-Operation": "DEL"})
    wait_for(lambda: not leases(client))


def test_a_daemon_that_may_not_erase_says_so_and_runs_cameras(keep, camera):
    fleet = keep(Fleet(more="""no_auth_user: all
        authorization { users: [{user: all},
                                {user: weak, password: p, permissions: {publish: {deny: "$JS.API.STREAM.MSG.DELETE.>"}}}] }"""))
    fleet.mvec("add", "yard", *camera)
    put_lease(fleet.client(), "gone", 7)
    weak = fleet.join("weak", "user = weak\npassword = p")
    wait_for(lambda: "the leases of removed cameras stay: cannot erase a record: this user of NATS may not" in weak.log())
    fleet.mvec("add", "gate", *camera)
    fleet.wait_for_loads(weak=2)


def test_no_camera_is_missed_by_a_reader_that_purges_overtake(fleet, keep):
    """NATS 2.9 moves every consumer of a stream to its end when any subject is purged."""
    fleet.mvec("add", "first", "/a.mp4")
    client, record = fleet.client(), dict(version=1, url="/a.mp4")
    for number in range(3000):
        client.publish(f"$KV.mvec-cameras.camera.c{number}", record)
    client.put("mvec-cameras", "other", record)

    def overtake():
        client.request("$JS.API.STREAM.PURGE.KV_mvec-cameras", dict(filter="$KV.mvec-cameras.lease.gone"))
        for number in range(3000):
            client.publish(f"$KV.mvec-cameras.other{number}", record)

    wire = keep(Tripwire(fleet.servers[0], rb"MSG \$KV.mvec-cameras.camera.first", overtake))
    assert len(json.loads(mvec("status", "--json", "--nats", wire.url).stdout)["streams"]) == 3001
