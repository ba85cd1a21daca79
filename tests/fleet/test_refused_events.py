"""Events that NATS turns down, for good or for a while."""
import signal

from fleets import Fleet
from programs import wait_for
from waiting import freeze

RIGHTS = """no_auth_user: all
    authorization { users: [{user: all}, {user: daemon, password: p, permissions: {publish: {deny: "mvec.events.yard"}}}] }"""


def count(member, what):
    return member.status()["fleet"][f"events_{what}"]


def is_paired(events):
    kinds = [event["event"] for event in events if event["event"] != "cut"]
    return kinds == (["motion_start", "motion_end"] * len(kinds))[:len(kinds)]


def test_a_subject_that_is_full_holds_up_no_other(keep, release, busy_camera, restless_camera):
    fleet = keep(Fleet(program=release))
    a, client = fleet.join("a"), fleet.client()
    fleet.configure("mvec-events", max_msgs_per_subject=2, discard="new", discard_new_per_subject=True)
    fleet.mvec("add", "yard", *busy_camera)
    wait_for(lambda: count(a, "lost") >= 2)
    fleet.mvec("add", "gate", *restless_camera)
    wait_for(lambda: client.events("gate"))
    assert "yard: cannot store an event: maximum messages per subject exceeded" in a.log()


def test_a_start_that_is_refused_takes_its_end_with_it(fleet, restless_camera):
    a, client = fleet.join("a"), fleet.client()
    fleet.configure("mvec-events", max_msg_size=100)
    fleet.mvec("add", "yard", *restless_camera)
    wait_for(lambda: count(a, "lost") == 1)
    fleet.configure("mvec-events", max_msg_size=-1)
    fleet.mvec("remove", "yard")
    wait_for(lambda: count(a, "lost") == 2)
    assert client.events("yard") == []
    fleet.mvec("add", "yard", *restless_camera)
    wait_for(lambda: client.events("yard"))
    fleet.mvec("remove", "yard")
    assert [event["event"] for event in client.events("yard")] == ["motion_start", "motion_end"]


def test_a_forbidden_subject_holds_up_no_other_and_a_later_stall_loses_nothing(keep, release, busy_camera):
    fleet = keep(Fleet(more=RIGHTS, program=release))
    a, client = fleet.join("a", "user = daemon\npassword = p"), fleet.client()
    fleet.mvec("add", "yard", *busy_camera)
    wait_for(lambda: count(a, "lost") >= 2)
    fleet.mvec("add", "gate", *busy_camera)
    wait_for(lambda: len(client.events("gate")) >= 4)
    assert "yard: cannot store an event: this user of NATS may not" in a.log()
    fleet.mvec("remove", "yard")
    wait_for(lambda: list(a.cameras()) == ["gate"] and not count(a, "waiting"))

    lost, stored = count(a, "lost"), len(client.events("gate"))
    freeze(fleet.servers[0].process)
    wait_for(lambda: count(a, "waiting") >= 6)
    fleet.servers[0].process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(client.events("gate")) >= stored + 6)
    assert count(a, "lost") == lost and is_paired(client.events("gate"))


def test_events_wait_while_there_is_no_room_for_any(keep, release, busy_camera):
    fleet = keep(Fleet(program=release))
    a, client = fleet.join("a"), fleet.client()
    fleet.configure("mvec-events", max_msgs=1, discard="new")
    fleet.mvec("add", "yard", *busy_camera)
    wait_for(lambda: "maximum messages exceeded; still trying" in a.log() and count(a, "waiting") >= 3)
    fleet.configure("mvec-events", max_msgs=-1)
    wait_for(lambda: len(client.events("yard")) >= 4)
    assert count(a, "lost") == 0 and is_paired(client.events("yard"))


def test_events_are_stored_though_their_lifetime_cannot_be_changed(keep, restless_camera):
    fleet = keep(Fleet(more=RIGHTS.replace("mvec.events.yard", "$JS.API.STREAM.UPDATE.>")))
    a = fleet.join("a", "user = daemon\npassword = p\nevent_days = 30")
    fleet.mvec("add", "yard", *restless_camera)
    wait_for(lambda: fleet.client().events("yard"))
    assert a.log().count("cannot apply event_days: this user of NATS may not") == 1
