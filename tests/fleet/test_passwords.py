"""No failure or race takes a camera's password from it, and a password that no camera needs is erased."""
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleets import NEWEST_SERVER, Fleet, Tripwire
from programs import PATIENCE, mvec, run, wait_for
from waiting import freeze

URL = "rtsp://viewer:hush@127.0.0.1:1/main"


def url_of(client, name):
    """As a daemon would find it."""
    return client.bucket("mvec-secrets")[client.bucket("mvec-cameras")[f"camera.{name}"]["secret"]]["url"]


def lead_cameras_where_secrets_are(cluster):
    """Leaves the secrets on one server, which then leads the cameras too."""
    client = cluster.client()
    config = dict(name="KV_mvec-secrets", subjects=["$KV.mvec-secrets.>"], max_msgs_per_subject=1, num_replicas=1)
    cluster.mvec("add", "first", "/a.mp4")
    wait_for(lambda: "error" not in client.request("$JS.API.STREAM.CREATE.KV_mvec-secrets", config))
    server = cluster.leader("KV_mvec-secrets")
    client.request("$JS.API.STREAM.LEADER.STEPDOWN.KV_mvec-cameras", dict(placement=dict(preferred=server.name)))
    wait_for(lambda: cluster.leader("KV_mvec-cameras") is server)
    return server


def test_an_add_that_meets_its_own_unfinished_write_keeps_the_password(keep):
    cluster = keep(Fleet(3, program=NEWEST_SERVER))
    leader = lead_cameras_where_secrets_are(cluster)
    others = [server.process for server in cluster.servers if server is not leader]
    inner = keep(Tripwire(leader, rb'"err_code":10164', lambda: [other.send_signal(signal.SIGCONT) for other in others]))
    outer = keep(Tripwire(inner, rb"PUB \$KV.mvec-cameras", lambda: [freeze(other) for other in others]))
    mvec("add", "--nats", outer.url, "yard", URL)
    assert inner.tripped and url_of(cluster.client(), "yard") == URL


@pytest.mark.slow
def test_of_many_who_add_one_name_to_a_cluster_one_succeeds(keep, release):
    cluster = keep(Fleet(3, program=release))
    cluster.mvec("add", "yard", URL)
    client, urls = cluster.client(), [f"rtsp://u:{number}@127.0.0.1:1/" for number in range(8)]
    for _ in range(8):
        cluster.mvec("remove", "yard")
        with ThreadPoolExecutor(len(urls)) as pool:
            results = dict(zip(urls, pool.map(lambda url: run("mvec", "add", "--nats", cluster.url, "yard", url), urls)))
        winners = [url for url in urls if results[url].returncode == 0]
        assert all("already a stream named" in results[url].stderr for url in urls if url not in winners)
        assert [each["url"] for each in client.bucket("mvec-secrets").values()] == winners == [url_of(client, "yard")]


def test_an_add_whose_answer_is_lost_keeps_the_password_of_a_camera_that_is_rewritten(fleet, keep):
    def rewrite():
        record = client.bucket("mvec-cameras")["camera.yard"]
        del record["id"]
        client.put("mvec-cameras", "camera.yard", record)
        wire.hang_up()

    client = fleet.client()
    wire = keep(Tripwire(fleet.servers[0], rb'"stream":"KV_mvec-cameras", ?"seq"', rewrite))
    assert "already a stream named" in mvec("add", "--nats", wire.url, "yard", URL, status=1).stderr
    assert url_of(client, "yard") == URL


def test_an_add_that_gets_no_answer_and_has_lost_erases_its_password(fleet, keep):
    def overtake():
        fleet.mvec("add", "yard", URL)
        wire.hang_up()

    wire = keep(Tripwire(fleet.servers[0], rb"PUB \$KV.mvec-cameras", overtake))
    assert "already a stream named" in mvec("add", "--nats", wire.url, "yard", URL.replace("hush", "other"), status=1).stderr
    assert [each["url"] for each in fleet.client().bucket("mvec-secrets").values()] == [URL]


def test_an_add_that_is_tried_again_does_not_share_its_secret_with_a_removal(fleet, keep):
    def remove_slowly():
        """As `mvec remove` does, but the secret is erased only once the camera is back."""
        removed.append(client.bucket("mvec-cameras")["camera.yard"]["secret"])
        client.publish("$KV.mvec-cameras.camera.yard", headers={"KV-Operation": "DEL"})
        wait_for(lambda: not client.bucket("mvec-cameras"))
        wire.hang_up()

    client, removed = fleet.client(), []
    wire = keep(Tripwire(fleet.servers[0], rb'"stream":"KV_mvec-cameras", ?"seq"', remove_slowly))
    mvec("add", "--nats", wire.url, "yard", URL)
    assert client.request("$JS.API.STREAM.PURGE.KV_mvec-secrets", dict(filter=f"$KV.mvec-secrets.{removed[0]}"))["purged"] == 1
    assert url_of(client, "yard") == URL


def test_a_removal_that_loses_to_a_rewrite_leaves_the_password(fleet, keep):
    client = fleet.client()
    written = client.subscribe("$KV.mvec-cameras.camera.yard")
    fleet.mvec("add", "yard", URL)
    record = json.loads(written.get(timeout=PATIENCE).body) | dict(remark="moved")
    wire = keep(Tripwire(fleet.servers[0], rb"KV-Operation: DEL", lambda: client.put("mvec-cameras", "camera.yard", record)))
    mvec("remove", "--nats", wire.url, "yard")
    assert wire.tripped and url_of(client, "yard") == URL


def test_a_secret_goes_with_the_last_camera_that_names_it(fleet):
    fleet.mvec("add", "yard", URL)
    client = fleet.client()
    client.put("mvec-cameras", "camera.copy", client.bucket("mvec-cameras")["camera.yard"])
    fleet.mvec("remove", "yard")
    assert url_of(client, "copy") == URL
    fleet.mvec("remove", "copy")
    assert client.stored("KV_mvec-secrets") == []


@pytest.mark.parametrize("size", [1, 3])
def test_a_removal_and_the_other_passwords_outlast_a_crash(keep, release, size):
    """A cluster of NATS 2.9.10 that starts again repeats the purge of a key as one of the whole bucket."""
    fleet = keep(Fleet(size, program=release))
    fleet.mvec("add", "yard", URL)
    fleet.mvec("add", "gate", URL.replace("hush", "other"))
    fleet.mvec("remove", "gate")
    fleet.mvec("add", "door", URL)  # which records that the removal is committed
    fleet.restart_servers()
    fleet.mvec("add", "shed", URL)  # which waits for the leaders
    client = fleet.client()
    assert url_of(client, "yard") == url_of(client, "door") == URL and "other" not in str(client.stored("KV_mvec-secrets"))


@pytest.mark.parametrize("settings, cause", [(dict(max_msg_size=50), "larger than the server allows"),
                                             (dict(max_msgs=1), "maximum messages"), (dict(sealed=True), "sealed")])
def test_an_add_that_is_refused_says_why_and_leaves_no_password(keep, release, settings, cause):
    fleet = keep(Fleet(program=release))
    fleet.mvec("add", "first", "/a.mp4")
    fleet.configure("KV_mvec-cameras", **settings)
    error = fleet.mvec("add", "yard", URL, status=1).stderr
    assert cause in error and "hush" not in error and "still" not in error
    assert fleet.client().stored("KV_mvec-secrets") == []
