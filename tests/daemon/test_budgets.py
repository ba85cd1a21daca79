"""A daemon in a cgroup: one watcher cannot take the memory of the rest, and the threads follow the CPU quota."""
import contextlib
import os
import struct
from pathlib import Path

import pytest

from programs import BULKY, configured, skip_if_emulated, wait_for
from protocol_client import Client
from users import ANOTHER, WATCHERS, acting_as_watcher

MIB = 1 << 20
LIMITS = {"memory": ("memory.max", "memory.limit_in_bytes"), "cpu": ("cpu.max", "cpu.cfs_quota_us")}


@pytest.fixture
def cgroup():
    """Makes a cgroup below ours with that limit, as MemoryMax and CPUQuota do, and returns a launcher into it."""
    made = []

    def make(controller, limit):
        own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        hierarchy = next((key for key in own if controller in key.split(",")), "")
        folder = Path(f"/sys/fs/cgroup/{hierarchy}{own.get(hierarchy)}/mvecd-limited-{os.getpid()}")
        try:
            folder.mkdir()
            made.append(folder)
            with (folder / LIMITS[controller][bool(hierarchy)]).open("r+") as file:
                file.write(str(limit))
        except OSError as error:
            pytest.skip(f"no right to make a cgroup that limits {controller}: {error}")
        return ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', folder]

    def remove(folder):
        with contextlib.suppress(OSError):
            folder.rmdir()
        return not folder.exists()

    yield make
    for folder in made:
        wait_for(lambda: remove(folder))


@pytest.fixture
def server(cgroup, daemon, long_clip):
    skip_if_emulated("the memory is the emulator's")
    if configured("SANITIZE"):
        pytest.skip("the sanitizers need more memory")
    os.chmod(".", 0o777)
    return daemon("--socket-group", str(WATCHERS), "--backend=cpu", "--realtime", "--loop", *BULKY, f"a={long_clip}",
                  launcher=cgroup("memory", 256 * MIB))


def watcher(*user):
    with acting_as_watcher(*user):
        return Client()


def assert_others_are_served(server):
    other = watcher(ANOTHER)
    context = other.request("open", width=640, height=360, slots=2)["result"]["context"]
    assert other.request("put", context=context, slot=0, data=bytes(640 * 360))["result"] == {}
    assert other.subscribe().take(3) and server.stream("a")["faults"] == 0


def test_contexts_and_frames_beyond_a_users_budget_are_refused(server):
    greedy = watcher()
    limits = greedy.welcome["limits"]
    assert (limits["memory_bytes"], limits["user_memory_bytes"]) == (128 * MIB, 64 * MIB)
    replies = [greedy.request("open", width=64, height=64, slots=1, memory=10 * MIB) for _ in range(16)]
    assert ["result" in reply for reply in replies] == [True] * 4 + [False] * 12
    assert replies[-1]["error"]["code"] == "limit_reached" and "this user's memory budget" in replies[-1]["error"]["message"]
    crowd = [watcher() for _ in range(8)]
    for each in crowd:  # which never finish their frames
        each.socket.sendall(struct.pack("<II", 60 * MIB, 3) + bytes(50 * MIB))
    refusal = greedy.request("put", context=1, slot=0, data=bytes(20 * MIB))["error"]
    assert refusal["code"] == "limit_reached" and refusal["message"].startswith("the frame needs 20.0 MiB")
    assert greedy.request("put", context=1, slot=0, data=bytes(64 * 64))["result"] == {}
    assert_others_are_served(server)
    for each in greedy, *crowd:
        each.close()
    wait_for(lambda: server.ask_status()["client_bytes"] < MIB)


def test_connections_beyond_it_are_refused_and_the_daemon_has_a_total(server):
    with acting_as_watcher():
        crowd = [Client(greet=False) for _ in range(200)]
    answers = [each.ask("hello", version=1) for each in crowd]
    assert "result" in answers[150] and "this user's memory budget" in answers[-1]["message"]
    refusal = Client().request("open", width=64, height=64, slots=1, memory=60 * MIB)["error"]
    assert "the daemon's memory budget for clients" in refusal["message"]
    assert_others_are_served(server)


def test_a_user_whose_unread_fields_fill_it_loses_the_client_that_holds_the_most(server):
    stalled = [watcher().subscribe(delivery="lossless") for _ in range(20)]
    idle = watcher()
    wait_for(lambda: "has used up this user's memory budget" in server.log())
    assert "result" in idle.request("status")
    assert_others_are_served(server)
    assert server.stream("a")["subscribers"] <= len(stalled) and server.ask_status()["client_bytes"] < 70 * MIB


def test_the_threads_follow_the_cpu_quota(cgroup, daemon):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one core")
    assert daemon("--backend=cpu", launcher=cgroup("cpu", 90000)).status()["device"].endswith(", 1 threads")
