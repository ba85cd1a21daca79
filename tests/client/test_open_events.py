"""libmvec gives every start its end, also where the daemon cannot."""
import errno
import json
import socket
import struct
import subprocess
import time

import pytest

import scenes
from programs import BUILD, PATIENCE, compile_client, records

LOST = {"status": -errno.ECONNRESET, "code": ""}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_client("print_events", tmp_path_factory.mktemp("client"))


@pytest.fixture
def server(daemon):
    """Two streams, in each of which motion starts and never ends."""
    pan = scenes.write_y4m("pan.y4m", scenes.panning(192, 128, 60, 2, 0))
    return daemon("--realtime", "--loop", "--quiet-time=3600", f"yard={pan}", f"gate={pan}")


@pytest.fixture
def client(program, server):
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        yield process
        process.kill()


def read_both_starts(client):
    """Leaves the client waiting for a line of input."""
    first = json.loads(client.stdout.readline())["json"]
    client.stdin.write("\n")
    starts = [first, json.loads(client.stdout.readline())["json"]]
    assert {(start["event"], start["stream"]) for start in starts} == {("motion_start", "yard"), ("motion_start", "gate")}
    return starts


def assert_ends(line, start):
    end = line["json"]
    assert (line["interrupted"], line["replayed"]) == (1, 0)
    assert start["time"] <= end["time"] <= time.time()
    assert end["duration"] == pytest.approx(end["time"] - start["time"], abs=0.001)
    assert end == {key: value for key, value in start.items() if key != "replayed"} | {
        "event": "motion_end", "reason": "interrupted", "time": end["time"], "duration": end["duration"]}


@pytest.mark.parametrize("noticed_by", ["mvec_next", "a request"])
def test_the_ends_come_before_the_error_when_the_daemon_is_killed(server, client, noticed_by):
    starts = read_both_starts(client)
    server.process.kill()
    server.process.wait()
    lines = records(client.communicate('{"request": "status"}\n' if noticed_by == "a request" else "\n", PATIENCE)[0])
    if noticed_by == "a request":
        assert lines.pop(0) == {"request": "failed"}
    assert lines.pop() == LOST
    for line, start in zip(lines, starts, strict=True):
        assert_ends(line, start)


def test_watch_fails_though_those_ends_complete_its_count(server):
    with subprocess.Popen([BUILD / "mvec", "watch", "--events", "--count=2", "yard"], stdout=subprocess.PIPE, text=True) as watch:
        assert "motion_start" in watch.stdout.readline()
        server.process.kill()
        server.process.wait()
        assert "interrupted" in watch.stdout.read() and watch.wait(PATIENCE) == 1


def test_it_adds_no_end_to_those_of_a_daemon_that_stops(server, client):
    read_both_starts(client)
    server.stop()
    lines = records(client.communicate("\n", PATIENCE)[0])
    assert lines.pop() == LOST | {"code": "shutdown"}
    assert sorted((line["json"]["event"], line["json"]["stream"]) for line in lines) == [
        ("motion_end", "gate"), ("motion_end", "yard")]


@pytest.mark.parametrize("request_, ended", [
    ({"request": "unsubscribe"}, ["yard", "gate"]),
    ({"request": "unsubscribe", "streams": ["gate"]}, ["gate"]),
    ({"request": "subscribe", "streams": ["yard"]}, ["yard"]),
    ({"request": "subscribe", "content": "both"}, []),
    ({"request": "unsubscribe", "streams": ["gate", "unknown"]}, [])], ids=str)
def test_giving_up_the_events_of_a_stream_ends_them(server, client, request_, ended):
    starts = read_both_starts(client)
    client.stdin.write(json.dumps(request_) + "\n")
    for start in starts:
        if start["stream"] in ended:
            assert_ends(json.loads(client.stdout.readline()), start)
    server.stop()
    rest = [line["json"] for line in records(client.communicate("", PATIENCE)[0]) if "json" in line]
    assert sorted(end["stream"] for end in rest) == sorted({"yard", "gate"} - set(ended))


def test_the_cause_of_a_broken_connection_is_kept_until_after_the_ends(program):
    start = {"notice": "event", "event": "motion_start", "stream": "yard", "epoch": 1, "frame": 2, "zone": "all", "pts": None,
             "time": int(time.time()) - 5, "width": 16, "height": 16, "replayed": True}
    bodies = [json.dumps(message).encode() for message in ({"id": 1, "result": {}}, {"id": 2, "result": {}}, start, [])]
    with socket.create_server("mock.sock", family=socket.AF_UNIX) as listener, \
            subprocess.Popen(["env", "MVEC_SOCKET=mock.sock", program], stdin=subprocess.DEVNULL,
                             stdout=subprocess.PIPE) as process:
        listener.settimeout(PATIENCE)
        with listener.accept()[0] as peer:
            peer.sendall(b"".join(struct.pack("<II", len(body), 1) + body for body in bodies))
            _, end, failure = records(process.communicate(timeout=PATIENCE)[0])
    assert_ends(end, start)
    assert failure == {"status": -errno.EPROTO, "code": ""}
