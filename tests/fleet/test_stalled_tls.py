"""A server that offers TLS, and then does not finish the handshake."""
import contextlib
import socket
import threading

import pytest

from fleets import Fleet
from programs import PATIENCE, mvec, wait_for
from relay import Relay
from servers import certificate


class StalledServer:
    """It says nothing after its greeting; or if it `trickles`, a record that never ends."""

    def __init__(self, trickles=False):
        self.listener, self.closed = socket.create_server(("127.0.0.1", 0)), threading.Event()
        self.port, self.trickles, self.handshakes = self.listener.getsockname()[1], trickles, 0
        self.url = f"tls://localhost:{self.port}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.stall, args=self.listener.accept()[:1], daemon=True).start()

    def stall(self, client):
        with contextlib.suppress(OSError), client:
            client.sendall(b'INFO {"server_id":"stalled","version":"2.9.10","tls_required":true,"max_payload":1048576}\r\n')
            client.recv(4096)
            self.handshakes += 1
            client.sendall(b"\x16\x03\x03\x3f\xff" * self.trickles)
            while not self.closed.wait(0.1):
                client.sendall(b"\0" * self.trickles)

    def close(self):
        self.closed.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


@pytest.fixture
def secure(keep):
    files = certificate("server")
    fleet = keep(Fleet(more=f'tls {{ cert_file: "{files[0]}", key_file: "{files[1]}" }}'))
    fleet.url, fleet.flags = fleet.url.replace("nats://127.0.0.1", "tls://localhost"), ("--nats-ca-file", files[0])
    return fleet


@pytest.mark.parametrize("scheme, trickles", [("tls", False), ("tls", True), ("nats", False)])
def test_mvec_gives_up_and_says_why(secure, keep, scheme, trickles):
    url = keep(StalledServer(trickles)).url.replace("tls", scheme)
    assert "did not finish the TLS handshake in time" in mvec("status", "--nats", url, status=1).stderr


def test_a_daemon_keeps_trying_and_stops_in_order(secure, keep):
    member = secure.start("a", servers=keep(StalledServer()).url)
    wait_for(lambda: "did not finish the TLS handshake in time" in member.log())
    member.stop()
    assert "without waiting" not in member.log() and "without tidying" not in member.log()


def test_the_next_server_is_tried(secure, keep):
    stalled = keep(StalledServer())
    secure.url = f"{stalled.url},{secure.url}"
    secure.join("a", "ca_file = server.pem")
    wait_for(lambda: secure.status()["daemons"] and stalled.handshakes)  # the order is random


def test_a_stall_while_reconnecting_is_outlasted(secure, keep, camera):
    stalled, relay = keep(StalledServer()), keep(Relay(secure.servers[0]))
    secure.url = f"tls://localhost:{relay.port}"
    member = secure.join("a", "ca_file = server.pem")
    secure.mvec("add", "yard", *camera)
    watcher = secure.watch(*secure.flags, "yard")
    assert watcher.stdout.readline()
    relay.plug_in(stalled)
    relay.hang_up()
    wait_for(lambda: stalled.handshakes > 4)  # more than there are connections
    watcher.terminate()
    watcher.communicate(timeout=PATIENCE)
    relay.plug_in(secure.servers[0])
    secure.mvec("add", "gate", *camera)
    secure.wait_for_loads(a=2)
    member.stop()
    assert secure.status()["daemons"] == []
