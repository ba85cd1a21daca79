"""Logins, TLS, the manual's permissions, and the [nats] section."""
import re
from pathlib import Path

import pytest

from fleets import Fleet, is_built
from nats_operator import Operator
from programs import PATIENCE, SOURCE, mvec, records, run, wait_for
from servers import RtspCamera, certificate

PASSWORD = "p;a#s@s, word"


def permissions():
    return re.search(r"```\n(authorization \{.*?)```", (SOURCE / "docs/fleet.md").read_text(), re.S)[1]


@pytest.fixture
def guarded(keep, monkeypatch):
    """Each user's password is their name, twice."""
    for user in "daemon", "admin", "watcher", "consumer":
        monkeypatch.setenv(f"{user.upper()}_PASSWORD", user * 2)
        Path(user).write_text(user * 2 + "\r\n")
    return keep(Fleet(more=permissions()))


def login(user):
    return "--nats-user", user, "--nats-password-file", user


def test_a_watcher_gets_motion_and_no_password(guarded, keep):
    camera = keep(RtspCamera(login=("viewer", "hush-hush")))
    member = guarded.join("a", "user = daemon\npassword_file = daemon")
    spy = guarded.client(**{"user": "watcher", "pass": "watcher" * 2})
    overheard = [spy.subscribe(subject) for subject in (">", "*.>", "$KV.>", "$KV.mvec-secrets.>", "_MVECD.>", "_INBOX.>")]
    guarded.mvec("add", *login("admin"), "yard", camera.url.replace("//", "//viewer:hush-hush@"))
    guarded.mvec("add", *login("admin"), "gate", camera.url, "user=viewer", "password=hush-hush", "ffmpeg.user_agent=hush-hush")
    guarded.flags = login("watcher")
    guarded.wait_for_loads(a=2)
    assert len(records(guarded.mvec("watch", "--json", "--count=2", "gate").stdout)) == 2
    guarded.mvec("remove", *login("admin"), "gate")
    guarded.mvec("add", *login("admin"), "gate", camera.url, "user=viewer", "password=hush-hush")
    assert "motion_start" in guarded.mvec("watch", "--events", "--count=1").stdout

    consumer = guarded.client(**{"user": "consumer", "pass": "consumer" * 2})
    published = consumer.subscribe("mvec.fields.*")
    consumer.publish("mvec.ask")
    assert published.get(timeout=PATIENCE).body

    for words in ("remove", "yard"), ("add", "other", "/a.mp4"):
        assert "this user of NATS may not" in guarded.mvec(*words, status=1).stderr
    assert spy.try_request("$JS.API.STREAM.MSG.GET.KV_mvec-secrets", dict(seq=1)) is None
    assert spy.try_request("$JS.API.CONSUMER.CREATE.KV_mvec-secrets", dict(stream_name="KV_mvec-secrets", config={})) is None
    spy.publish(f"mvec.status.{guarded.status()['daemons'][0]['id']}", reply="$KV.mvec-cameras.camera.yard")
    admin = guarded.client(**{"user": "admin", "pass": "admin" * 2})
    guarded.wait_for_loads(a=2)
    bodies = [message.body for each in overheard for message in each.queue]
    seen = str([bodies, admin.bucket("mvec-cameras"), guarded.status()])
    assert "viewer:***@" in seen and "hush" not in seen + member.log() and "aHVzaC" not in seen


def test_a_watcher_reads_the_fleet_after_a_lease_has_expired(guarded, camera):
    guarded.join("a", "user = daemon\npassword_file = daemon")
    for name in "yard", "gate":
        guarded.mvec("add", *login("admin"), name, *camera)
    guarded.flags = login("watcher")
    guarded.wait_for_loads(a=2)
    guarded.mvec("remove", *login("admin"), "gate")
    admin = guarded.client(**{"user": "admin", "pass": "admin" * 2})
    wait_for(lambda: not admin.stored("KV_mvec-cameras", "$KV.mvec-cameras.lease.gate"))
    assert list(guarded.cameras()) == ["yard"]


def test_removing_a_camera_erases_its_secret(fleet):
    fleet.mvec("add", "yard", "https://127.0.0.1:1/video?token=hush")
    client = fleet.client()
    assert "hush" in str(client.bucket("mvec-secrets")) and "hush" not in str(client.bucket("mvec-cameras"))
    fleet.mvec("remove", "yard")
    assert client.stored("KV_mvec-secrets") == []


@pytest.mark.parametrize("denied", ["$JS.API.>", "$KV.mvec-cameras.>", "$JS.API.STREAM.MSG.GET.KV_mvec-secrets"])
def test_a_daemon_without_the_rights_says_so_and_is_passed_over(keep, camera, denied):
    fleet = keep(Fleet(more=f"""no_auth_user: all
        authorization {{ users: [{{user: all}},
                                  {{user: weak, password: p, permissions: {{publish: {{deny: "{denied}"}}}}}}] }}"""))
    fleet.join("a")
    for name in "yard", "gate":
        fleet.mvec("add", name, *camera)
    before = fleet.wait_for_loads(a=2)
    weak = fleet.start("weak", "user = weak\npassword = p")
    wait_for(lambda: "this user of NATS may not" in weak.log())
    assert fleet.wait_for_loads(a=2, weak=0) == before


@pytest.mark.parametrize("server, keys, url", [
    (f'user: u, password: "{PASSWORD}"', f'user = u\npassword = "{PASSWORD}"', "{}"),
    (f'user: u, password: "{PASSWORD}"', "password_credential = nats", "u@{}"),
    (f'token: "{PASSWORD}"', "password_file = nats", "{}"),
    ('user: u, password: "s@:/#t"', "", "nats://u:s@:/#t@{}"),
    ('token: "hush"', "", "hush@{}/"),
])
def test_ways_to_log_in(keep, monkeypatch, server, keys, url):
    Path("nats").write_text(PASSWORD)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(Path.cwd()))
    fleet = keep(Fleet(more=f"authorization {{ {server} }}"))
    address = fleet.url.removeprefix("nats://")
    fleet.join("a", keys, servers=url.format(address))
    error = mvec("status", "--nats", f"nats://u:wrong-secret@{address}", status=1).stderr
    assert "wrong user, password or credentials" in error and "secret" not in error
    assert "it wants a login" in fleet.mvec("status", status=1).stderr


def test_a_password_as_a_flag_is_never_taken_for_a_files_name(guarded):
    guarded.mvec("add", "--nats-user=admin", "--nats-password=adminadmin", "yard", "/a.mp4")
    for flags, status in (["--nats-password=hush"], 1), (["--nats-pass=hush"], 2), (["--nats-password=hush", *login("admin")], 2):
        assert "hush" not in guarded.mvec("status", *flags, status=status).stderr


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_signed_user_logs_in_and_a_stranger_does_not(keep, camera, newline):
    operator = Operator()
    Path("own.creds").write_text(operator.credentials(), newline=newline)
    Path("foreign.creds").write_text(Operator().credentials())
    fleet = keep(Fleet(more=operator.config))
    fleet.flags = "--nats-creds-file", "own.creds"
    fleet.join("a", "creds_file = own.creds")
    fleet.mvec("add", "yard", *camera)
    fleet.wait_for_loads(a=1)
    assert "wrong user, password or credentials" in fleet.mvec("status", "--nats-creds-file", "foreign.creds", status=1).stderr


def test_tls_checks_the_certificate_the_name_and_the_client(keep, camera):
    server, client, other = certificate("server"), certificate("client", "client"), certificate("other")
    for file in map(Path, server + client):
        file.write_text(file.read_text(), newline="\r\n")
    fleet = keep(Fleet(more=f'tls {{ cert_file: "{server[0]}", key_file: "{server[1]}", ca_file: "{client[0]}", verify: true }}'))
    by_address, fleet.url = fleet.url, fleet.url.replace("nats://127.0.0.1", "tls://localhost")
    identity = "--nats-cert-file", client[0], "--nats-key-file", client[1]
    fleet.flags = *identity, "--nats-ca-file", server[0]
    fleet.join("a", "ca_file = server.pem\ncert_file = client.pem\nkey_file = client.key")
    fleet.mvec("add", "yard", *camera)
    fleet.wait_for_loads(a=1)
    assert "self-signed" in mvec("status", "--nats", fleet.url, *identity, "--nats-ca-file", other[0], status=1).stderr
    assert "self-signed" in mvec("status", "--nats", fleet.url, *identity, status=1).stderr
    assert "mismatch" in mvec("status", "--nats", by_address, *fleet.flags, status=1).stderr
    assert "cannot connect" in mvec("status", "--nats", fleet.url, "--nats-ca-file", server[0], status=1).stderr


def test_tls_is_never_given_up(fleet):
    assert "offers no TLS" in mvec("status", "--nats", fleet.url.replace("nats:", "tls:"), status=1).stderr


@pytest.mark.parametrize("lines, mistake", [
    ("user = a", "1: [nats] has no servers"),
    ("servers =", "2: expected a server"),
    ("url = nats://a", "2: the key for NATS's URLs is servers"),
    ("servers = nats://a\ncapacty = 3", "3: unknown key 'capacty'; did you mean 'capacity'?"),
    ("servers = nats://a\ntls = yes", "3: unknown key 'tls'\n"),
    ("servers = nats://a,\n  nats://u:hush@b", "3: unknown key; a URL, or a list of them, stands on its key's line"),
    ("servers = nats://a\ncapacity = -1", "3: capacity must be a whole number from 0 to 4096"),
    ("servers = nats://a, http://u:hush@b", "2: server 2 is neither"),
    ("servers = nats://u:hush,hush@b", "2: server 1 is neither"),
    ("servers = a:99999", "2: server 1 is neither"),
    ("servers = u:hush@a v:hush@b", "2: all servers must have the same login"),
    ("servers = u:hush@a\npassword = hush", "1: the servers' URLs have a login already"),
    ("servers = a\npassword = hush\npassword_file = b", "4: give only one of"),
    ("servers = a\npassword = hush ;hush", "3: a ';' or '#' here"),
    ("servers = a\npassword_file = missing", "3: password_file missing: No such file"),
    ("servers = a\ncert_file = a.pem", "1: a certificate for NATS needs both"),
    ("servers = a\nfleet = a.b", "3: a fleet's name is"),
    ("servers = a\n[daemon]\ncapacity = 3", "4: capacity belongs in [nats]"),
    ("servers = a\ncreds_file = mvecd.conf", "creds_file mvecd.conf: it has nothing under -----BEGIN NATS USER JWT"),
    ("servers = a\nca_file = missing.pem", "ca_file missing.pem: No such file"),
    ("servers = a\nca_file = mvecd.conf", "TLS for NATS: "),
])
def test_a_mistake_in_the_section(lines, mistake):
    if not is_built():
        pytest.skip("built without NATS")
    Path("mvecd.conf").write_text(f"[nats]\n{lines}\n")
    done = run("mvecd", "--check", "--config", "mvecd.conf")
    assert done.returncode == 1 and mistake in done.stderr and "hush" not in done.stderr


def test_the_manuals_section_is_taken_or_the_build_says_what_it_lacks():
    Path("nats.secret").write_text("hush")
    Path("mvecd.conf").write_text(re.search(r"```ini\n(.*?)```", (SOURCE / "docs/fleet.md").read_text(), re.S)[1])
    done = run("mvecd", "--check", "--config", "mvecd.conf")
    assert done.returncode == (0 if is_built() else 1)
    assert is_built() or "--with-nats" in done.stderr and "--with-nats" in mvec("status", "--nats", "a", status=1).stderr
    Path("mvecd.conf").write_text("[nats]\n#servers = a\n")
    assert run("mvecd", "--check", "--config", "mvecd.conf").returncode == 0
