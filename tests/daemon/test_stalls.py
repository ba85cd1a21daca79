"""Whatever stalls, the daemon goes on serving, and `mvec` does not wait for ever."""
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from programs import BUILD, BULKY, PATIENCE, mvec, preloading, wait_for
from protocol_client import Client, fields
from waiting import freeze

CAMERA = "--realtime", "--loop"


def test_a_stalled_disk_holds_up_only_the_changes(daemon, clip):
    server = daemon(*CAMERA, "--state-directory", "state", f"a={clip}", env=preloading("stalled_disk.so"))
    Path("stalled").touch()
    adding = Client()
    adding.socket.sendall(adding.packed("add", name="b", url=clip) + adding.packed("status"))
    wait_for(Path("state/streams.json.new").exists)
    assert Client().subscribe().take(5) and [stream["name"] for stream in server.status()["streams"]] == ["a"]
    os.remove("stalled")
    assert adding.read()["result"] == {}
    assert [stream["name"] for stream in adding.read()["result"]["streams"]] == ["a", "b"]


def test_changes_are_made_for_a_client_that_leaves_without_its_replies(daemon, clip):
    server = daemon("--state-directory", "state")
    client = Client()
    client.socket.sendall(b"".join(client.packed("add", name=f"s{number}", url=clip) for number in range(10)))
    client.close()
    wait_for(lambda: len(server.ask_status()["streams"]) == 10)


def test_lines_are_dropped_and_counted_while_the_log_is_not_read():
    with subprocess.Popen([BUILD / "mvecd", "--backend=cpu"], stderr=subprocess.PIPE, pipesize=4096) as server:
        try:
            assert b"listening on" in server.stderr.readline()
            client = Client()
            while not client.request("status")["result"]["log_lines_dropped"]:
                client.socket.sendall(b"".join(client.packed("reload") for _ in range(500)))
                for _ in range(500):
                    assert "result" in client.read()
            line = next(line for line in server.stderr if b"dropped" in line).decode()
            assert line == f"mvecd: warning: {client.request('status')['result']['log_lines_dropped']} lines were dropped, " \
                           "as the log was not read in time\n"
            for _ in range(200):
                client.request("reload")
            server.terminate()
            assert server.wait(PATIENCE) == 0
        finally:
            server.kill()


@pytest.mark.slow
def test_mvec_gives_up_on_a_daemon_that_does_not_answer(daemon, clip):
    server = daemon(f"a={clip}", *CAMERA)
    with subprocess.Popen([BUILD / "mvec", "watch", "--events"], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as watch:
        wait_for(lambda: server.stream("a")["subscribers"])
        freeze(server.process)
        try:
            assert "the daemon did not answer within 30 s" in mvec("status", status=1).stderr
            assert watch.wait(PATIENCE) == 1 and b"did not answer" in watch.stderr.read()
        finally:
            server.process.send_signal(signal.SIGCONT)
            watch.kill()
    assert server.stream("a")["faults"] == 0


@pytest.mark.parametrize("delivery", ["latest", "auto"])
def test_a_slow_client_gets_the_newest_field_of_each_stream(daemon, long_clip, delivery):
    """One field of each may have been written before it fell behind. `auto` first has a queue to overflow."""
    server = daemon(*CAMERA, "--method=full", "--range=1", f"a={long_clip}", f"b={long_clip}")
    client = Client().subscribe(delivery=delivery)

    def counts():
        return {stream["name"]: stream["frames"] for stream in server.ask_status()["streams"]}

    def pause(frames):
        start = counts()
        wait_for(lambda: all(count > start[name] + frames for name, count in counts().items()))
        return {name: Client().subscribe(name).take(1)[0]["frame"] for name in start}

    def read_up_to(newest):
        messages = []
        while {field["stream"] for field in fields(messages) if field["frame"] >= newest[field["stream"]]} != set(newest):
            messages.append(client.receive())
        return messages

    if delivery == "auto":
        while not any(message.get("notice") == "gap" for message in read_up_to(pause(400))):
            continue
    newest = pause(20)
    messages = read_up_to(newest)
    for name in newest:
        stale = [field for field in fields(messages) if field["stream"] == name and field["frame"] < newest[name]]
        assert len(stale) <= 2 and any(message.get("notice") == "gap" and message["stream"] == name for message in messages)


def test_a_slow_client_of_many_streams_is_written_one_field_at_a_time_and_each_stream_has_its_turn(daemon, long_clip):
    server = daemon(*CAMERA, "--method=full", "--range=1", "--max-fps=20", *(f"{name}={long_clip}" for name in "abcd"))
    client = Client().subscribe(delivery="latest")

    def read_after_a_pause():
        start = {stream["name"]: stream["fields"] for stream in server.ask_status()["streams"]}
        wait_for(lambda: all(stream["fields"] > start[stream["name"]] + 5 for stream in server.ask_status()["streams"]))
        waiting = client.socket.recv(1 << 20)
        return [name for name in "abcd" for _ in range(waiting.count(b"NAME\2\0\0\0" + name.encode()))]

    wait_for(lambda: len(read_after_a_pause()) == 1)
    assert sorted(read_after_a_pause() for _ in range(4)) == [[name] for name in "abcd"]


def test_the_socket_has_room_for_a_field_of_each_camera(daemon, long_clip):
    """On a busy machine, no more than that room reaches a client each time that it gets a core."""
    cameras = 26  # their fields overflow a socket's default buffer, and fit the most that any kernel allows
    daemon(*CAMERA, *BULKY, "--max-fps=10", *(f"c{index}={long_clip}" for index in range(cameras)))
    client = Client().subscribe(delivery="lossless")
    heard = set()
    while len(heard) < cameras:
        heard.update(field["stream"] for field in fields([client.receive()]))
    wait_for(lambda: client.socket.recv(1 << 23, socket.MSG_PEEK).count(b"NAME") >= cameras)
