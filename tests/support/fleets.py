"""Real NATS servers on loopback, and daemons that share cameras through them."""
import collections
import contextlib
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from nats_client import NatsClient
from programs import BUILD, PATIENCE, SOURCE, Daemon, mvec, wait_for
from relay import Relay

NUMBERS = itertools.count()
TOOLS = SOURCE / "build-tools"
USUAL_SERVER = os.environ.get("MVEC_NATS_SERVER", "nats-server")
NEWEST_SERVER = "nats-server-newest"


def is_built():
    return "#define HAVE_NATS 1" in (BUILD / "config.h").read_text()


def reserve_port():
    """Until the socket is closed, only a server that names the port can have it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class NatsServer:
    def __init__(self, launcher=(), program=USUAL_SERVER):
        self.launcher = launcher
        self.program = shutil.which(program, path=f"{TOOLS}:{os.environ['PATH']}:/usr/sbin")
        if not self.program or not is_built():
            pytest.skip(f"there is no {program}; run scripts/fetch-tools" if is_built() else "built without NATS")
        self.name, self.holders, self.process = f"nats{next(NUMBERS)}", [reserve_port(), reserve_port()], None
        self.port, self.route_port = (holder.getsockname()[1] for holder in self.holders)
        self.url = f"nats://127.0.0.1:{self.port}"

    def start(self, more=None):
        if more is not None:
            Path(f"{self.name}.conf").write_text(f"server_name: {self.name}\nlisten: 127.0.0.1:{self.port}\n"
                                                 f"jetstream {{ store_dir: {self.name} }}\n{more}\n")
        log = Path(f"{self.name}.out")
        with log.open("w") as file:
            self.process = subprocess.Popen([*self.launcher, self.program, "-c", f"{self.name}.conf"], stderr=file)
        wait_for(lambda: "Server is ready" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.kill()
        for holder in self.holders:
            holder.close()


class Member(Daemon):
    def __init__(self, servers, more, name, arguments):
        self.name, self.socket, self.config = name, f"{name}.sock", Path(f"{name}.conf")
        self.config.write_text(f"[nats]\nservers = {servers}\nname = {name}\n{more}\n")
        super().__init__("--config", self.config, "--socket", self.socket, "--backend", "cpu", *arguments)
        self.wait_until_listening()

    def status(self):
        return self.ask_status()

    def cameras(self):
        return {stream["name"]: stream for stream in self.status()["streams"]}

    def wait_until_joined(self):
        wait_for(lambda: "joined the fleet" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    """`more` is added to each server's config."""

    def __init__(self, size=1, more="", program=USUAL_SERVER):
        self.stack, self.members, self.flags = contextlib.ExitStack(), {}, []
        self.servers = [self.stack.enter_context(contextlib.closing(NatsServer(program=program))) for _ in range(size)]
        routes = ", ".join(f"nats://127.0.0.1:{server.route_port}" for server in self.servers)
        for server in self.servers:
            # Unadvertised, so that a daemon behind relays cannot find a way round them.
            server.start(more + (f"\ncluster {{ name: c, listen: 127.0.0.1:{server.route_port}, routes: [{routes}], "
                                 "no_advertise: true }" if size > 1 else ""))
        self.url = ",".join(server.url for server in self.servers)

    def close(self):
        with self.stack:
            for member in self.members.values():
                self.stack.callback(member.kill)
            for member in self.members.values():
                if member.process.returncode is None:
                    member.stop()

    def client(self, **login):
        server = next(server for server in self.servers if server.process.poll() is None)
        return self.stack.enter_context(contextlib.closing(NatsClient(server.port, **login)))

    def leader(self, stream):
        client = self.client()
        name = wait_for(lambda: client.request(f"$JS.API.STREAM.INFO.{stream}").get("cluster", {}).get("leader"))
        return next(server for server in self.servers if server.name == name)

    def make_undeletable_buckets(self):
        """As the first release made them."""
        client = self.client()
        for name in "mvec-cameras", "mvec-secrets":
            config = dict(name=f"KV_{name}", subjects=[f"$KV.{name}.>"], max_msgs_per_subject=1, discard="new",
                          allow_rollup_hdrs=True, deny_delete=True, num_replicas=len(self.servers))
            wait_for(lambda: "error" not in client.request(f"$JS.API.STREAM.CREATE.KV_{name}", config))

    def restart_servers(self):
        for server in self.servers:
            server.kill()
        for server in self.servers:
            server.start()

    def configure(self, stream, **settings):
        client = self.client()
        config = wait_for(lambda: client.request(f"$JS.API.STREAM.INFO.{stream}").get("config"))
        assert "error" not in client.request(f"$JS.API.STREAM.UPDATE.{stream}", config | settings)

    def start(self, name, more="", *arguments, servers=None):
        self.members[name] = Member(servers or self.url, more, name, arguments)
        return self.members[name]

    def join(self, *arguments, **options):
        member = self.start(*arguments, **options)
        member.wait_until_joined()
        return member

    def join_through_relays(self, *arguments):
        """The member, and its cable."""
        cable = self.stack.enter_context(contextlib.closing(Cable(self.servers)))
        return self.join(*arguments, servers=cable.url), cable

    def mvec(self, command, *arguments, **options):
        return mvec(command, "--nats", self.url, *self.flags, *arguments, **options)

    def watch(self, *arguments):
        process = self.stack.enter_context(subprocess.Popen([BUILD / "mvec", "watch", "--json", "--nats", self.url, *arguments],
                                                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        self.stack.callback(process.kill)
        return process

    def status(self):
        return json.loads(self.mvec("status", "--json").stdout)

    def cameras(self):
        return {stream["name"]: stream for stream in self.status()["streams"]}

    def wait_for_state(self, name, state):
        return wait_for(lambda: (camera := self.cameras()[name])["state"] == state and camera)

    def wait_for_loads(self, unassigned=0, **loads):
        """Until so many cameras run on each daemon, by the fleet's account and by the daemons' own. Returns who has which."""
        def settled():
            cameras = self.cameras()
            counts = collections.Counter((camera["daemon"], camera["state"]) for camera in cameras.values())
            wanted = collections.Counter({(None, "unassigned"): unassigned, **{(name, "running"): loads[name] for name in loads}})
            return counts == wanted and all(len(self.members[name].cameras()) == loads[name] for name in loads) and [cameras]

        return {name: (camera["daemon"], camera["epoch"]) for name, camera in wait_for(settled)[0].items()}

    def wait_for_heartbeats(self, count):
        """Until each running daemon has had the time for so many rounds."""
        client, heard = self.client(), collections.Counter()
        heartbeats = client.subscribe("$KV.mvec-daemons.*")
        while max(heard.values(), default=0) <= count:
            heard[heartbeats.get(timeout=PATIENCE).subject] += 1


class Cable:
    """A daemon's way to all the servers."""

    def __init__(self, servers):
        self.relays = {Relay(server): server for server in servers}
        self.url = ",".join(f"nats://127.0.0.1:{relay.port}" for relay in self.relays)

    def cut(self):
        for relay in self.relays:
            relay.cut_power()

    def heal(self):
        for relay, server in self.relays.items():
            relay.plug_in(server)

    def close(self):
        for relay in self.relays:
            relay.close()


class Tripwire(Relay):
    """A way to a server. Once, just before `pattern` passes in either direction, it calls `action`."""

    def __init__(self, server, pattern, action):
        self.pattern, self.action, self.tripped = pattern, action, False
        super().__init__(server)
        self.url = f"nats://127.0.0.1:{self.port}"

    def forward(self, pieces, to, power_cuts):
        def watched():
            for piece in pieces:
                if not self.tripped and re.search(self.pattern, piece):
                    self.tripped = True
                    self.action()
                yield piece

        super().forward(watched(), to, power_cuts)
