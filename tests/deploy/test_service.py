"""The units as `make install` leaves them, under a real systemd."""
import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import numbered
from fleets import NatsServer
from machine import Machine
from mqtt import Broker
from programs import BUILD, build_lock, configured, mock_gpus, needs, records, skip_if_emulated, wait_for
from servers import RtspCamera

DROP_IN = "/etc/systemd/system/mvecd.service.d/test.conf"
TAPE = "[stream tape]\nurl = /srv/clip.y4m\nrealtime = yes\nloop = yes\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if configured("SANITIZE"):
        pytest.skip("the sanitizers need what the unit forbids")
    skip_if_emulated("the unit would confine the emulator")
    if configured("prefix") not in ("/usr", "/usr/local"):
        pytest.skip("systemd does not look in this prefix")
    if re.search(r"=> /(tmp|home|root)/", subprocess.check_output(["ldd", BUILD / "mvecd"], text=True)):
        pytest.skip("it needs libraries in a place that the unit hides")
    stage = tmp_path_factory.mktemp("stage")
    stage.chmod(0o755)
    with build_lock():
        subprocess.run(["make", "-s", "-C", BUILD, "install", f"DESTDIR={stage}"], check=True, capture_output=True)
    return stage


@pytest.fixture
def machine(installed, keep, clip):
    machine = keep(Machine())
    shutil.copytree(installed, machine.path("/"), symlinks=True, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.copy(clip, machine.path("/srv"))
    machine.config = machine.path("/" + str(next(installed.rglob("mvecd/mvecd.conf")).relative_to(installed)))
    machine.run("systemd-sysusers; systemd-tmpfiles --create mvecd.conf; systemctl daemon-reload")
    return machine


def has_landlock():
    create_ruleset, ask_version = 444, 1
    return ctypes.CDLL(None).syscall(create_ruleset, None, 0, ask_version) > 0


def add_to_config(machine, text):
    machine.config.write_text(machine.config.read_text() + text)


def override(machine, settings):
    machine.path(DROP_IN).parent.mkdir()
    machine.path(DROP_IN).write_text("[Service]\n" + settings)
    machine.run("systemctl daemon-reload")


def entries(machine, text, matches="--unit mvecd"):
    return wait_for(lambda: [entry for entry in machine.journal(matches) if text in entry["MESSAGE"]])


@pytest.mark.parametrize("unit", ["mvecd.service", "mvec-web.service", "mvec-mqtt.service"])
def test_it_is_hardened(installed, unit):
    needs("systemd-analyze")
    path = next(installed.rglob(unit), None) or pytest.skip("it was left out of the build")
    done = subprocess.run(["systemd-analyze", "security", "--offline=true", path], capture_output=True, text=True)
    assert float(re.search(rf"Overall exposure level for {unit}: (\S+)", done.stdout)[1]) <= 2.0


def test_a_camera_with_a_credential_runs_until_the_service_stops(machine, keep):
    camera = keep(RtspCamera(login=("viewer", "hunter2"), launcher=machine.entering("--net")))
    (machine.config.parent / "credentials/yard").write_text("hunter2\n")
    add_to_config(machine, f"[stream yard]\nurl = {camera.url}\nuser = viewer\npassword_credential = camera_yard\n"
                           "[stream front door]\nurl = rtsp://admin:hunter2@127.0.0.1:1/\n")
    assert machine.run("systemd-analyze verify --man=no mvecd.service mvecd.socket").stderr == ""
    machine.run("systemctl enable --now mvecd")
    assert [record["stream"] for record in records(machine.run("mvec watch --json --count 3 yard").stdout)] == ["yard"] * 3
    wait_for(lambda: machine.property("StatusText").startswith("2 streams: 1 running, 1 retrying; 0 clients; backend "))
    assert machine.run(f"ps -o user= {machine.property('MainPID')}").stdout == "mvecd\n"

    outage, = entries(machine, "front door: ", "'MVEC_STREAM=front door'")
    assert outage["PRIORITY"] == "4" and "Connection refused" in outage["MESSAGE"] and outage["SYSLOG_IDENTIFIER"] == "mvecd"
    assert entries(machine, "listening on /run/mvecd/mvecd.sock")[0]["PRIORITY"] == "6"
    if fallback := machine.status()["fallback"]:
        assert entries(machine, f"searching on the CPU, as {fallback}")[0]["PRIORITY"] == "4"
    assert "hunter2" not in machine.run("journalctl --output export; systemctl show mvecd").stdout

    machine.run("systemctl stop mvecd.socket")
    assert [machine.property(name) for name in ("ActiveState", "Result", "NRestarts")] == ["inactive", "success", "0"]
    assert not machine.path("/run/mvecd/mvecd.sock").exists()


def test_a_worker_has_its_own_sandbox_inside_the_units_and_is_replaced(machine):
    def filters(pid):
        return int(machine.run(f"grep Seccomp_filters /proc/{pid}/status").stdout.split()[1])

    def worker():
        return machine.status()["streams"][0]["worker"]

    add_to_config(machine, TAPE)
    machine.run("systemctl start mvecd; mvec watch --count 1")
    first, daemon = worker(), machine.property("MainPID")
    assert filters(first) == filters(daemon) + 1
    assert ("offers no Landlock" not in machine.run("journalctl --unit mvecd").stdout) == has_landlock()
    machine.run(f"kill -9 {first}")
    wait_for(lambda: worker() not in (None, first))
    machine.run("mvec watch --count 1")
    assert machine.property("MainPID") == daemon


def test_a_client_starts_it_and_connects_across_a_kill_and_a_restart(machine):
    machine.run("systemctl start mvecd.socket")
    assert machine.property("ActiveState") == "inactive"
    machine.run("mvec add tape /srv/clip.y4m realtime=yes loop=yes")
    epochs = [machine.status()["streams"][0]["epoch"]]
    for blow in ("kill -9 {pid}; while kill -0 {pid}; do :; done", "systemctl stop mvecd.service", "systemctl restart mvecd"):
        watched = machine.run(blow.format(pid=machine.property("MainPID")) + "; mvec watch --json --count 1 tape")
        epochs.append(records(watched.stdout)[0]["epoch"])
    assert epochs == sorted(set(epochs))
    killed = machine.property("MainPID")
    machine.run(f"kill -9 {killed}")
    wait_for(lambda: machine.property("MainPID") != killed and machine.property("SubState") == "running")


def test_a_bad_config_fails_a_reload_or_a_start_until_it_is_mended(machine):
    machine.run("systemctl start mvecd")
    pid = machine.property("MainPID")
    add_to_config(machine, TAPE)
    machine.run("systemctl reload mvecd")
    assert list(machine.streams()) == ["tape"]
    good = machine.config.read_text()
    add_to_config(machine, "blok = 8\n")
    machine.run("systemctl reload mvecd", status=1)
    mistake = f"mvecd.conf:{good.count(chr(10)) + 1}: unknown key 'blok'"
    assert entries(machine, mistake, "--unit mvecd --priority err")
    assert machine.property("MainPID") == pid and list(machine.streams()) == ["tape"]

    machine.run("systemctl restart mvecd", status=1)
    wait_for(lambda: len(entries(machine, mistake, "--unit mvecd --priority err")) > 2)
    machine.config.write_text(good)
    assert list(machine.streams()) == ["tape"]


@pytest.mark.parametrize("stuck", ["loop", "engine"])
def test_the_watchdog_replaces_a_daemon_that_is_stuck(machine, stuck):
    settings = "WatchdogSec=2\n"
    if stuck == "engine":
        shutil.copytree(Path(mock_gpus()["LD_LIBRARY_PATH"].split(":")[0]), machine.path("/srv/driver"))
        settings += "Environment=LD_LIBRARY_PATH=/srv/driver\nWorkingDirectory=/srv\n"
    override(machine, settings)
    add_to_config(machine, TAPE)
    machine.run("systemctl start mvecd; mvec watch --count 75")
    assert machine.property("NRestarts") == "0"
    pid = machine.property("MainPID")
    machine.run("touch /srv/hung" if stuck == "engine" else f"kill -STOP {pid}")
    entries(machine, "Failed with result 'watchdog'")
    machine.run("rm -f /srv/hung; mvec watch --count 1")
    assert machine.property("MainPID") != pid


def test_the_gpu_is_prepared_first_and_a_tool_that_hangs_is_not_waited_for(machine):
    for tool, script in ("nvidia-modprobe", "touch /srv/prepared"), ("nvidia-smi", "exec sleep infinity"):
        machine.run(f"rm -f /usr/bin/{tool}; printf '#!/bin/sh\\n{script}' >/usr/bin/{tool}; chmod +x /usr/bin/{tool}")
    machine.run("sed -i 's/^TimeoutStartSec=.*/TimeoutStartSec=1/' $(systemctl show -P FragmentPath mvecd-nvidia); "
                "systemctl daemon-reload; systemctl start mvecd; test -e /srv/prepared")
    assert machine.property("SubState") == "running"


def test_its_groups_say_who_may_do_what(machine):
    add_to_config(machine, TAPE)
    machine.run("useradd stranger; useradd -G mvec watcher; useradd -G mvec,mvec-admin keeper; systemctl start mvecd")
    assert "Permission denied" in machine.run("mvec status", 1, "stranger").stderr
    machine.run("mvec watch --count 1", 0, "watcher")
    assert "admin_group may add" in machine.run("mvec add other /srv/clip.y4m", 1, "watcher").stderr
    machine.run("mvec add other /srv/clip.y4m; mvec reload", 0, "keeper")
    config = str(machine.config).removeprefix(str(machine.path("")))
    for secret in (config, "/var/lib/mvecd/streams.json"):
        assert "Permission denied" in machine.run(f"cat {secret}", 1, "keeper").stderr


def test_it_may_open_a_webcam_and_neither_a_disk_nor_a_home(machine):
    """Neither device has a driver behind it, so one that is allowed turns out not to be there."""
    machine.run("mknod -m 660 /dev/video9 c 81 254; chgrp video /dev/video9; mknod -m 666 /dev/disk b 240 9; "
                "cp /srv/clip.y4m /home; systemctl start mvecd; "
                "mvec add webcam /dev/video9; mvec add disk /dev/disk; mvec add home /home/clip.y4m")
    causes = wait_for(lambda: all(causes := [stream["error"] for stream in machine.status()["streams"]]) and causes)
    for cause, expected in zip(causes, ["No such device", "Operation not permitted", "Permission denied"]):
        assert expected in cause


def test_metrics_are_served_from_inside_the_sandbox(machine):
    if not configured("MICROHTTPD_LIBS"):
        pytest.skip("built without libmicrohttpd")
    machine.config.write_text(machine.config.read_text().replace("#metrics", "metrics") + TAPE)
    page = machine.run("systemctl start mvecd; /usr/bin/python3 -c 'import urllib.request as web; "
                       "print(web.urlopen(\"http://127.0.0.1:9810/metrics\").read().decode())'").stdout
    assert 'mvecd_stream_frames_total{stream="tape"}' in page and "\nprocess_resident_memory_bytes " in page


def test_it_joins_a_fleet_from_inside_the_sandbox_and_leaves_when_it_is_stopped(machine, keep):
    server = keep(NatsServer(launcher=machine.entering("--net")))
    server.start('authorization { token: "hunter2" }')
    (machine.config.parent / "credentials/nats").write_text("hunter2\n")
    add_to_config(machine, f"[nats]\nservers = localhost:{server.port}\npassword_credential = camera_nats\n")
    fleet = f"--nats nats://hunter2@127.0.0.1:{server.port}"
    machine.run(f"systemctl start mvecd; mvec add {fleet} tape /srv/clip.y4m realtime=yes loop=yes")
    assert [record["stream"] for record in records(machine.run(f"mvec watch {fleet} --json --count 3").stdout)] == ["tape"] * 3
    status, = records(machine.run(f"systemctl stop mvecd.socket mvecd; mvec status {fleet} --json").stdout)
    assert status["daemons"] == [] and status["streams"][0]["state"] == "unassigned" and machine.property("Result") == "success"
    assert "hunter2" not in machine.run("journalctl --output export").stdout


def test_the_web_page_runs_from_its_unit_and_its_token_stays_out_of_the_journal(machine):
    if not configured("SQLITE_LIBS"):
        pytest.skip("built without SQLite or libmicrohttpd")

    def ask(path, body=None):
        script = (f"import urllib.request as web; print(web.urlopen(web.Request('http://127.0.0.1:9812/api/{path}', {body!r}, "
                  f"{{'Authorization': 'Bearer {token}'}})).read()[:2000].decode('latin-1'))")
        return machine.run("/usr/bin/python3 -", input=script, stdin=None).stdout

    numbered.write(machine.path("/srv/yard.mp4"))
    (machine.config.parent / "web.env").write_text("OPTIONS=--listen 9812\n")
    machine.run("systemctl enable --now mvec-web")
    entries(machine, "listening on 127.0.0.1:9812", "--unit mvec-web")
    token = machine.run("cat /var/lib/mvec-web/token").stdout.strip()
    ask("add", b'{"name": "yard", "url": "/srv/yard.mp4", "options": {"realtime": true, "loop": true}}')
    assert "picture" in wait_for(lambda: records(machine.run("mvec history --json").stdout))[0]
    assert "Connection refused" in ask("probe", b'{"url": "rtsp://127.0.0.1:1/", "user": "me", "password": "hunter2"}')
    assert "sudo" in machine.run("useradd -m -G mvec watcher; runuser -u watcher mvec history", 1).stderr
    machine.run("systemctl stop mvec-web")
    assert machine.run("systemctl show -P Result mvec-web").stdout == "success\n"
    assert token not in machine.run("journalctl --output export").stdout


def test_the_bridge_to_mqtt_runs_from_its_unit_and_may_see_pictures(machine, keep):
    if not configured("MOSQUITTO_LIBS"):
        pytest.skip("built without libmosquitto")
    broker = keep(Broker("allow_anonymous true\nlog_type all\n", launcher=machine.entering("--net")))
    (machine.config.parent / "mqtt.env").write_text(f"OPTIONS=--broker {broker.url} --user me\nMVEC_MQTT_PASSWORD=hunter2\n")
    numbered.write(machine.path("/srv/yard.mp4"))
    machine.run("systemctl enable --now mvec-mqtt; mvec add yard /srv/yard.mp4 realtime=yes loop=yes")
    wait_for(lambda: "/cameras/yard/picture" in Path("broker.log").read_text())
    assert "u'me'" in Path("broker.log").read_text()
    assert "hunter2" not in machine.run("journalctl --output export; systemctl show mvec-mqtt").stdout
