"""mvec mqtt, between the real daemon and a real broker."""
import base64
import hashlib
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import numbered
import scenes
from fleets import Fleet
from mqtt import Broker, Home
from programs import BUILD, PATIENCE, configured, mvec, needs, records, wait_for
from relay import Relay
from servers import RtspCamera, certificate

pytestmark = pytest.mark.skipif(not configured("MOSQUITTO_LIBS"), reason="built without libmosquitto")
ROAD = "--zone=road=0,0.4 1,0.4 1,1 0,1"
ROOT = "mvecd/box/cameras"


class Bridge:
    def __init__(self, url, *arguments, **options):
        descriptor, self.log_path = tempfile.mkstemp(dir=".", suffix=".log")
        self.process = subprocess.Popen([BUILD / "mvec", "mqtt", "--name=box", "--broker", url, *arguments],
                                        stderr=descriptor, **options)
        os.close(descriptor)

    def log(self):
        return Path(self.log_path).read_text()

    def close(self):
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(PATIENCE) in (0, -15), self.log()
        assert "Sanitizer" not in self.log() and "runtime error" not in self.log() and "hunter" not in self.log(), self.log()


@pytest.fixture
def broker(keep):
    return keep(Broker())


@pytest.fixture
def busy():
    """The arguments of a daemon whose camera has one event, which never ends."""
    return "--realtime", "--loop", "--quiet-time=3600", "yard=" + scenes.write_y4m("pan.y4m", scenes.panning(192, 128, 256, 2, 0))


def test_a_camera_is_a_device_with_sensors_counters_a_picture_and_a_switch(daemon, keep, broker):
    daemon(*numbered.FLAGS, ROAD, "--line=middle=0.5,0.4 0.5,1", "yard=" + numbered.write(count=2 * numbered.PERIOD))
    home = keep(Home(broker))
    keep(Bridge(broker.url))
    home.await_state("yard", "Armed", b"ON")
    assert {name for _, name in home.entities()} == {"Motion in road", "Crossings of middle to the left", "Armed", "Last event",
                                                     "Crossings of middle to the right"}
    watched = records(mvec("watch", "--events", "--json").stdout)
    events = wait_for(lambda: len(found := home.payloads(f"{ROOT}/yard/events")) == 6 and found)
    assert [{key: json.loads(event)[key] for key in wanted} for event, wanted in zip(events, watched)] == watched
    assert home.payloads(f"{ROOT}/yard/zones/road") == [b"OFF", b"ON", b"OFF", b"ON", b"OFF"]
    wait_for(lambda: [home.latest()[f"{ROOT}/yard/lines/middle/{side}"] for side in ("left", "right")] == [b"2", b"0"])
    wait_for(lambda: numbered.number_in(home.state("yard", "Last event")) == watched[4]["frame"])


def test_a_disarmed_camera_is_quiet_and_stays_so(daemon, keep, broker, busy):
    daemon(*busy)
    home, bridge = keep(Home(broker)), keep(Bridge(broker.url))
    home.await_state("yard", "Motion", b"ON")
    home.switch("yard", "off")
    home.await_state("yard", "Motion", b"OFF")
    home.switch("yard", "maybe")
    wait_for(lambda: "neither ON nor OFF" in bridge.log())
    before = len(home.messages)
    mvec("set", "yard", "zone.half=0,0 1,0 1,1")
    mvec("watch", "--events", "--count=1")
    home.await_state("yard", "Motion in half", b"OFF")
    bridge.close()
    home.await_state("yard", "Armed", b"unavailable")
    home.switch("yard", "ON", retain=True)
    keep(Bridge(broker.url))
    home.await_state("yard", "Armed", b"OFF")
    assert not [topic for topic, _ in home.messages[before:] if topic.endswith(("/events", "/picture"))]
    home.switch("yard", "ON")
    home.await_state("yard", "Motion in half", b"ON")


@pytest.mark.slow
def test_the_state_is_right_after_each_part_restarts(daemon, keep, broker, busy):
    server = daemon(*busy, "hall=pan.y4m", "--min-duration=3600")
    home, bridge = keep(Home(broker)), keep(Bridge(broker.url))
    home.await_state("hall", "Armed", b"ON")
    wait_for(lambda: server.stream("yard")["fields"] > 20)
    mvec("set", "yard", "min_duration=0.3", "zone.all=0,0 1,0 1,1 0,0.9")
    home.await_state("yard", "Motion", b"ON")
    home.switch("hall", "OFF")
    home.await_state("hall", "Armed", b"OFF")

    def await_all(home):
        home.await_state("yard", "Motion", b"ON")
        home.await_state("hall", "Armed", b"OFF")
        wait_for(lambda: (home.state("yard", "Last event") or b"").startswith(b"\xff\xd8"))

    await_all(keep(Home(broker)))
    home.messages.clear()
    home.client.publish("homeassistant/status", "online")
    await_all(home)

    home.close()
    broker.close()
    wait_for(lambda: "waiting for the broker" in bridge.log())
    broker.start()
    await_all(home := keep(Home(broker)))

    server.process.kill()
    server.process.wait()
    home.await_state("yard", "Motion", b"unavailable")
    daemon(*busy, "hall=pan.y4m", "--min-duration=3600")
    home.await_state("yard", "Motion", b"OFF")
    assert home.state("hall", "Armed") == b"OFF"

    bridge.process.kill()
    bridge.process.wait()
    home.await_state("yard", "Motion", b"unavailable")


@pytest.mark.slow
def test_motion_that_ended_while_the_broker_was_silent_is_not_published_as_new(daemon, keep, broker):
    server = daemon(*numbered.FLAGS, "yard=" + numbered.write(count=2 * numbered.PERIOD))
    bridge = keep(Bridge(broker.url))
    wait_for(lambda: server.stream("yard")["subscribers"])
    broker.close()
    with socket.create_server(("127.0.0.1", broker.port)) as silent, silent.accept()[0]:
        mvec("watch", "--events")
        silent.close()
        broker.start()
        home = keep(Home(broker))
    home.await_state("yard", "Armed", b"ON")
    wait_for(lambda: "the broker was away: 4\n" in bridge.log())
    assert home.payloads(f"{ROOT}/yard/zones/all") == [b"OFF"]


def test_a_camera_that_comes_back_is_still_disarmed(daemon, keep, broker, busy):
    daemon(*busy)
    home = keep(Home(broker))
    keep(Bridge(broker.url))
    home.await_state("yard", "Armed", b"ON")
    home.switch("yard", "OFF")
    home.await_state("yard", "Armed", b"OFF")
    mvec("remove", "yard")
    wait_for(lambda: not home.entities())
    mvec("add", "yard", "pan.y4m")
    home.await_state("yard", "Armed", b"OFF")


@pytest.mark.slow
def test_a_camera_that_is_away_is_unavailable(daemon, keep, broker):
    camera = keep(RtspCamera())
    relay = keep(Relay(camera))
    daemon("--quiet-time=3600", f"yard={relay.url}")
    home = keep(Home(broker))
    keep(Bridge(broker.url))
    home.await_state("yard", "Motion", b"ON")
    relay.cut_power()
    home.await_state("yard", "Motion", b"unavailable")
    assert home.state("yard", "Armed") == b"ON"
    wait_for(lambda: home.latest()[f"{ROOT}/yard/zones/all"] == b"OFF")


def test_what_is_gone_is_removed_even_if_the_bridge_was_not_running(daemon, keep, broker, busy):
    """Names that differ only in what a topic or an id cannot hold stay apart."""
    names = "a+b", "a#b", "a%2Bb", "a b", "a_b", "a-b", "żółw \ufdd0 {{ 1 }}"
    daemon(*busy, ROAD, *(f"{name}=missing.mp4" for name in names))
    home, bridge = keep(Home(broker)), keep(Bridge(broker.url))
    other = keep(Bridge(broker.url, "--name=other"))
    wait_for(lambda: home.latest().get("mvecd/other/status") == home.latest().get("mvecd/box/status") == b"online")
    assert len({config["device"]["identifiers"][0] for config in home.entities().values()}) == len(names) + 1
    other.close()
    wait_for(lambda: home.latest()["mvecd/other/status"] == b"offline")
    of_other = {topic for topic in home.latest() if "other" in topic}
    mvec("set", "yard", "zone.road=none")
    wait_for(lambda: {topic.split("/")[-1] for topic in home.latest() if topic.startswith(f"{ROOT}/yard/zones/")} == {"all"})
    wait_for(lambda: f"{ROOT}/yard/picture" in home.latest())
    mvec("remove", names[0])
    bridge.close()
    for name in "yard", *names[1:]:
        mvec("remove", name)
    keep(Bridge(broker.url))
    wait_for(lambda: {topic for topic in home.latest() if not topic.endswith("/events")} ==
             {"mvecd/box/status"} | {topic for topic in of_other if not topic.endswith("/events")})


def test_a_login_and_tls(daemon, keep):
    needs("openssl")
    daemon()
    pem, key = certificate("broker")
    own_pem, own_key = certificate("bridge")
    salt = b"twelve bytes"
    hashed = hashlib.pbkdf2_hmac("sha512", b"hunter@2", salt, 101)
    Path("users").write_text(f"me:$7$101${base64.b64encode(salt).decode()}${base64.b64encode(hashed).decode()}\n")
    broker = keep(Broker(f"password_file users\ncertfile {pem}\nkeyfile {key}\ncafile {own_pem}\nrequire_certificate true\n"))
    url = f"mqtts://localhost:{broker.port}"
    Path("password").write_text("hunter@2\r\n")
    login, own = ("--user=me", "--password-file=password"), ("--cert-file", own_pem, "--key-file", own_key)
    by_address = url.replace("localhost", "127.0.0.1")
    for arguments, cause in [((url, *login, *own), "certificate is not accepted"),
                             ((by_address, *login, *own, "--ca-file", pem), "certificate is not accepted"),
                             ((url.replace("//", "//me:hunter3@"), *own, "--ca-file", pem), "refuses the login")]:
        bridge = keep(Bridge(*arguments))
        assert bridge.process.wait(PATIENCE) == 1 and cause in bridge.log()
    for arguments in (url, *login), (url.replace("//", "//me:hunter%402@"),), (url, "--user=me"):
        bridge = keep(Bridge(*arguments, *own, "--ca-file", pem, env=os.environ | {"MVEC_MQTT_PASSWORD": "hunter@2"}))
        wait_for(lambda: "connected to the broker" in bridge.log())
        bridge.close()


@pytest.mark.parametrize("arguments, cause", [
    ([], "expected --broker"), (["--broker=me:hunter2@host"], "expected --broker"),
    (["--broker=mqtt://me:hunter2@:1"], "needs a host"), (["--broker=mqtt://localhost:99999"], "a port from 1"),
    (["--broker=mqtt://localhost:1", "--ca-file=a"], "mqtts://"),
    (["--broker=mqtts://localhost:1", "--ca-file=a"], "No such file"),
    (["--broker=mqtt://localhost:1", "--name=a/b"], "--name is")])
def test_a_mistake_is_named(arguments, cause):
    error = mvec("mqtt", *arguments, status=2).stderr
    assert cause in error and "hunter2" not in error


@pytest.mark.slow
def test_a_fleets_camera_is_not_removed_while_its_daemon_is_getting_it_back(keep, broker, clip):
    fleet = keep(Fleet())
    member = fleet.join("first")
    fleet.mvec("add", "yard", clip, "realtime=yes", "loop=yes")
    home = keep(Home(broker))
    keep(Bridge(broker.url, "--socket", member.socket))
    wait_for(lambda: home.latest().get(f"{ROOT}/yard/status") == b"online")
    member.stop()
    home.await_state("yard", "Armed", b"unavailable")
    fleet.mvec("remove", "yard")
    fleet.join("first")
    home.await_state("yard", "Armed", b"ON")
    assert home.state("yard", "Motion") == b"unavailable"
