"""The daemon's side of systemd's protocols. tests/deploy/test_service.py has the real systemd."""
import os
import select
import socket
import sys
from pathlib import Path

import pytest

from footage import assert_sound
from programs import PATIENCE, Daemon, mock_gpus, mvec, run, wait_for
from protocol_client import Client
from relay import Relay
from servers import RtspCamera

# Passes descriptors as systemd does: from 3 on, to a process that is told its own id.
PASS_SOCKETS = """
import fcntl, os, sys
given = [fcntl.fcntl(int(word), fcntl.F_DUPFD_CLOEXEC, 100) for word in sys.argv[2:]]
for place, descriptor in enumerate(given, 3):
    os.dup2(descriptor, place)
os.execve(sys.argv[1], sys.argv[1:2], os.environ | {"LISTEN_PID": str(os.getpid()), "LISTEN_FDS": str(len(given))})
"""


class Supervisor:
    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.settimeout(PATIENCE)
        self.socket.bind("")
        self.environment = {"NOTIFY_SOCKET": "@" + self.socket.getsockname()[1:].decode(), "WATCHDOG_USEC": "400000"}

    def until(self, text):
        """All that is said, up to and including a message with that text."""
        said = [self.socket.recv(4096).decode()]
        while text not in said[-1]:
            assert len(said) < 10 * PATIENCE, f"'{text}' never came"
            said.append(self.socket.recv(4096).decode())
        return said

    def discard(self):
        """Or the daemon would come to wait for us."""
        while select.select([self.socket], [], [], 0)[0]:
            self.socket.recv(4096)

    def close(self):
        self.socket.close()


def test_it_reports_its_state_and_a_hung_camera_does_not_starve_the_watchdog(daemon, keep):
    supervisor, relay = keep(Supervisor()), keep(Relay(keep(RtspCamera())))
    Path("mvecd.conf").write_text(f"[stream yard]\nurl = {relay.url}\ntimeout = 3600\n[stream tape]\nurl = absent.mp4\n")
    server = daemon("--config", "mvecd.conf", "--backend", "scalar", env=os.environ | supervisor.environment)
    assert supervisor.until("READY=1")[0].startswith("STATUS=2 streams: ")
    supervisor.until("STATUS=2 streams: 1 running, 1 failed; 0 clients; backend scalar (plain C")
    relay.cut_power()
    for _ in range(20):
        supervisor.until("WATCHDOG=1")
    Path("mvecd.conf").write_text("nonsense")
    mvec("reload", status=1)
    supervisor.until("; the last reload failed")
    supervisor.discard()
    server.stop()
    supervisor.until("STOPPING=1")


@pytest.mark.parametrize("streams", [["yard=clip.y4m"], []], ids=["busy", "idle"])
def test_a_hung_gpu_starves_the_watchdog(daemon, keep, clip, streams):
    supervisor = keep(Supervisor())
    server = daemon("--backend", "cuda", "--realtime", "--loop", *streams, env=mock_gpus() | supervisor.environment)
    supervisor.until("1 running" if streams else "READY=1")
    Path("hung").touch()
    wait_for(lambda: "error: a search is stuck" in server.log() or supervisor.discard())
    clients = [Client()]
    supervisor.until("1 client;")
    for count in range(2, 6):
        clients.append(Client())
        assert "WATCHDOG=1" not in supervisor.until(f"{count} clients")
    Path("hung").unlink()
    supervisor.until("WATCHDOG=1")
    supervisor.close()
    assert "the search has finished after all" in server.log()


def activated(sockets, names):
    descriptors = [each.fileno() for each in sockets]
    return Daemon(*map(str, descriptors), launcher=[sys.executable, "-c", PASS_SOCKETS], pass_fds=descriptors,
                  env=os.environ | {"LISTEN_FDNAMES": names, "MVEC_SOCKET": "unused.sock"})


def test_a_passed_socket_is_picked_by_name_and_outlasts_the_daemon(keep):
    other, ours = (keep(socket.create_server(path, family=socket.AF_UNIX)) for path in ("other.sock", "mvecd.sock"))
    for _ in range(2):
        early = keep(Client(greet=False))
        server = activated([other, ours], "other.socket:mvecd.socket")
        assert early.ask("hello", version=1)["result"]["version"] == 1
        server.stop()
        assert "listening on mvecd.sock" in server.log()
    assert sorted(path.name for path in Path().glob("*.sock*")) == ["mvecd.sock", "other.sock"]


@pytest.mark.parametrize("address, family", [(("127.0.0.1", 0), socket.AF_INET), ("", socket.AF_UNIX)], ids=["TCP", "abstract"])
def test_a_passed_socket_that_anyone_could_reach_is_refused(keep, address, family):
    server = activated([keep(socket.create_server(address, family=family))], "mvecd.socket")
    assert server.process.wait(PATIENCE) == 1 and "with a path as its ListenStream" in server.log()


def test_a_log_that_is_not_the_journal_stays_where_it_was_sent():
    assert "not NAME=URL" in run("mvecd", "clip.mp4", env=os.environ | {"JOURNAL_STREAM": "8:1234"}).stderr


def test_a_password_comes_from_a_credential(daemon, keep, monkeypatch):
    camera = keep(RtspCamera(login=("viewer", "hunter2")))
    Path("mvecd.conf").write_text(f"[defaults]\npassword = wrong\n[stream yard]\nurl = {camera.url}\nuser = viewer\n"
                                  "password_credential = camera_yard\n")
    assert run("mvecd", "--check", "--config", "mvecd.conf").stdout == "No mistakes; 1 stream.\n"
    assert run("mvecd", "--check", "--user=viewer", "--password-credential=camera_yard", f"yard={camera.url}").returncode == 0
    assert run("mvecd", "--config", "mvecd.conf").stderr.startswith(
        "mvecd.conf:6: password_credential camera_yard: systemd has passed none of that name")
    Path("camera_yard").write_text("hunter2\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", os.getcwd())
    server = daemon("--config", "mvecd.conf")
    assert_sound(Client().subscribe("yard").take(3))
    assert "hunter2" not in server.log() + str(server.status())
