#!/usr/bin/python3
"""Times a fleet of three daemons on a cluster of three NATS servers, all on this machine. It uses the tests' servers."""
import argparse
import collections
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import scenes  # noqa: E402
from fleets import Fleet  # noqa: E402
from programs import PATIENCE, wait_for  # noqa: E402
from protocol_client import Client  # noqa: E402
from servers import RtspCamera  # noqa: E402

CAPACITY = "capacity = 1000"
CHEAP = {"method": "full", "range": "1"}


def report(what: str, values: list[float], unit: str = "s") -> None:
    spread = f" (worst of {len(values)}: {max(values):.2f})" if len(values) > 1 else ""
    print(f"{what:<76} {statistics.median(values):9.2f} {unit}{spread}", flush=True)


def timed(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def cpu_seconds(process: Any) -> float:
    return time.clock_gettime(~process.pid << 3 | 2)


@contextlib.contextmanager
def running_cluster() -> Iterator[Any]:
    with contextlib.closing(Fleet(3)) as fleet:
        yield fleet


def put_cameras(fleet: Any, count: int, url: str, options: dict[str, str]) -> float:
    """Returns the seconds that it took, one write after another."""
    client = fleet.client()
    record = {"version": 1, "url": url, "options": options}
    return timed(lambda: [client.put("mvec-cameras", f"camera.c{number}", record) for number in range(count)])


def holdings(member: Any) -> dict[str, int]:
    """The epochs of the cameras that have given a field there."""
    with contextlib.closing(Client(path=member.socket)) as client:
        streams = client.request("status", brief=True)["result"]["streams"]
    return {each["name"]: each["epoch"] for each in streams if each["fields"]}


def wait_until_shared(members: list[Any], count: int) -> dict[str, int]:
    def shared() -> dict[str, int] | None:
        time.sleep(count / 5000)  # asking takes the daemons' time
        held = [holdings(member) for member in members]
        together = {name: epoch for each in held for name, epoch in each.items()}
        sizes = [len(each) for each in held]
        return together if len(together) == sum(sizes) == count and max(sizes) - min(sizes) <= 1 else None

    return dict(wait_for(shared))


def failures(fleet: Any, count: int, rounds: int) -> None:
    """From a blow until every camera has given a field on one daemon, and the load is even."""
    times, moves = collections.defaultdict(list), []
    members = list(fleet.members.values())
    for number in range(rounds):
        for blow, what in ("terminate", "a daemon is stopped"), ("kill", "a daemon is killed"):
            victim = members.pop(0)
            getattr(victim.process, blow)()
            times[what].append(timed(lambda: wait_until_shared(members, count)))
            victim.process.wait()
            before = wait_until_shared(members, count)
            members.append(fleet.start(f"{blow}{number}", CAPACITY))
            times["a daemon joins"].append(timed(lambda: wait_until_shared(members, count)))
            after = wait_until_shared(members, count)
            moves.append(float(sum(before[name] != after[name] for name in before) - len(holdings(members[-1]))))
    for what, seconds in times.items():
        report(f"{count} cameras: {what}", seconds)
    report(f"{count} cameras: moved besides the newcomer's share", moves, "cameras")


def outages(fleet: Any, count: int, rounds: int, url: str) -> None:
    times, moves = collections.defaultdict(list), []
    members = [member for member in fleet.members.values() if member.process.poll() is None]
    members.pop().stop()
    distant, cable = fleet.join_through_relays("distant", CAPACITY)
    everyone = [*members, distant]
    for _ in range(rounds):
        wait_until_shared(everyone, count)
        cable.cut()
        times["a daemon is cut off"].append(timed(lambda: wait_until_shared(members, count)))
        stale = holdings(distant).items()
        cable.heal()
        times["it is back, until it has let go"].append(timed(lambda: wait_for(lambda: not stale & holdings(distant).items())))

        before = wait_until_shared(everyone, count)
        leader = fleet.leader("KV_mvec-cameras")
        leader.kill()
        times["NATS's leader is killed, until a camera that is added then runs"].append(timed(
            lambda: (fleet.mvec("add", "extra", url), wait_until_shared(everyone, count + 1))))
        fleet.wait_for_heartbeats(10)
        after = wait_until_shared(everyone, count + 1)
        moves.append(float(sum(before[name] != after[name] for name in before)))
        fleet.mvec("remove", "extra")
        leader.start()
        fleet.wait_for_heartbeats(5)
    for what, seconds in times.items():
        report(f"{count} cameras: {what}", seconds)
    report(f"{count} cameras: moved by the leader's death", moves, "cameras")


def real_cameras(rounds: int) -> None:
    with running_cluster() as fleet, contextlib.closing(RtspCamera()) as camera:
        members = [fleet.join(name, CAPACITY) for name in "abc"]
        put_cameras(fleet, 12, camera.url, CHEAP)
        wait_until_shared(members, 12)
        failures(fleet, 12, rounds)
        outages(fleet, 12, rounds, camera.url)


def tiny_streams(rounds: int) -> None:
    clip = scenes.write_y4m("tiny.y4m", scenes.panning(32, 32, 600, 0, 0), rate=2)
    with running_cluster() as fleet:
        members = [fleet.join(name, CAPACITY) for name in "abc"]
        writing = put_cameras(fleet, 1000, clip, CHEAP | {"realtime": "yes", "loop": "yes"})
        report("1000 cameras: from the first record until all run", [writing + timed(lambda: wait_until_shared(members, 1000))])
        report("    writing the records alone, one after another", [writing])
        report("1000 cameras: mvec status", [timed(fleet.status) for _ in range(3)])
        failures(fleet, 1000, rounds)
        for member in fleet.members.values():
            member.process.terminate()
        for member in fleet.members.values():
            member.process.wait()
        report("1000 cameras: all daemons start at once", [timed(
            lambda: wait_until_shared([fleet.start(name, CAPACITY) for name in "def"], 1000))])


def keeping_records(_: int) -> None:
    """What a daemon pays for the others' cameras."""
    with running_cluster() as fleet:
        fleet.join("first", "capacity = 0").stop()
        put_cameras(fleet, 10000, "rtsp://192.0.2.10/main", {})
        client = fleet.client()
        client.put("mvec-daemons", "other", {"version": 1, "name": "other", "capacity": 10000, "ready": False})
        report("a lease's write, one after another", [10000 / timed(lambda: [
            client.put("mvec-cameras", f"lease.c{number}", {"version": 1, "daemon": "other", "epoch": 1, "camera": number + 1})
            for number in range(10000)])], "a second")
        report("10000 records: a daemon starts and reads them", [timed(lambda: fleet.join("a", "capacity = 0"))])
        bare = fleet.join("bare", "fleet = empty")
        for name, member in ("10000 records", fleet.members["a"]), ("no records", bare):
            before = cpu_seconds(member.process)
            time.sleep(5)
            report(f"{name}: a daemon at rest", [(cpu_seconds(member.process) - before) / 5 * 100], "% of a core")
            report(f"{name}: its memory", [member.usage()[0] / 2**20], "MiB")


def publishing(_: int) -> None:
    """Each from a file that runs as fast as it is taken."""
    with running_cluster() as fleet:
        member, client = fleet.join("a"), fleet.client()
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=s=320x180:d=1", "-pix_fmt", "gray", "flat.y4m"],
                       check=True)
        fleet.mvec("add", "fields", "flat.y4m", "loop=yes", "method=full", "range=1", "block=4")
        fleet.wait_for_state("fields", "waiting")
        published, count, size = client.subscribe("mvec.fields.*"), 0, 0
        before, start = sum(cpu_seconds(server.process) for server in fleet.servers), time.monotonic()
        for second in range(1, 6):
            client.publish("mvec.ask.fields")
            while time.monotonic() - start < second:
                count, size = count + 1, len(published.get(timeout=PATIENCE).body)
        seconds = sum(cpu_seconds(server.process) for server in fleet.servers) - before
        report(f"fields of {size} bytes, as at 720p: through NATS", [count / 5], "a second")
        report("    for each second of the servers' CPU time", [count / seconds], "fields")
        fleet.mvec("remove", "fields")

        shots = [scenes.texture(96, 64, seed) for seed in range(2000) for _ in range(4)]
        fleet.mvec("add", "cuts", scenes.write_y4m("cuts.y4m", shots, rate=2))
        fleet.wait_for_state("cuts", "waiting")
        events = client.subscribe("mvec.events.cuts")
        client.publish("mvec.ask.cuts", b"events")
        first = json.loads(events.get(timeout=PATIENCE).body)
        seconds = timed(lambda: wait_for(lambda: (status := member.status())["streams"][0]["state"] == "ended"
                                         and not status["fleet"]["events_waiting"]))
        report(f"events of {len(json.dumps(first))} bytes: stored from one daemon", [events.qsize() / seconds], "a second")


def main() -> None:
    parts = {"cameras": real_cameras, "thousand": tiny_streams, "records": keeping_records, "publishing": publishing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in options.only:
            parts[part](options.rounds)


if __name__ == "__main__":
    main()
