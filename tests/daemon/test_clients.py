"""A client's faults are its own."""
import json
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from programs import BUILD, BULKY, mvec, records, wait_for
from protocol_client import Client, fields, pack
from waiting import freeze

ALL_FRAMES = list(range(1, 200))


def watched_frames():
    return [record["frame"] for record in records(mvec("watch", "--json", "a").stdout)]


def test_many_clients_receive_the_same_fields(daemon, clip):
    daemon()
    clients = [Client().subscribe() for _ in range(100)]
    mvec("add", "a", clip)
    received = [client.until("end") for client in clients]
    assert len(fields(received[0])) == 11 and all(messages == received[0] for messages in received)


def test_a_slow_latest_subscriber_is_told_exactly_what_it_lost(daemon, long_clip):
    server = daemon(*BULKY, f"a={long_clip}")
    slow = Client().subscribe("a", delivery="latest")
    assert watched_frames() == ALL_FRAMES
    messages = slow.until("end")
    expected = 1
    for message in messages[1:-1]:
        assert message.get("notice") == "gap" or message["frame"] == expected
        expected += message.get("lost", 1)
    assert expected == 200 and len(fields(messages)) < 199 and messages[-2]["frame"] == 199
    lost = 199 - len(fields(messages))
    assert server.stream("a")["fields_lost"] == lost and f"slow subscribers have missed {lost} of" in mvec("status").stdout


def test_a_stalled_lossless_subscriber_is_cut_off_only_if_it_holds_others_up(daemon, quick_timers, long_clip):
    server = daemon(*BULKY, f"a={long_clip}", f"b={long_clip}")
    alone = Client().subscribe("b", delivery="lossless")
    stalled = Client().subscribe("a", delivery="lossless")
    frames = watched_frames()
    assert frames == list(range(frames[0], 200))
    bye = stalled.until("bye")[-1]
    assert bye["code"] == "too_slow" and "'a'" in bye["message"] and stalled.receive() is None
    assert server.stream("b")["frames"] < 200
    assert [field["frame"] for field in fields(alone.until("end"))] == ALL_FRAMES


def test_a_lossless_subscriber_cannot_hold_a_camera_back(daemon):
    with open("big.y4m", "wb") as video:
        video.write(b"YUV4MPEG2 W1280 H720 F500:1 Cmono\n" + (b"FRAME\n" + bytes(1280 * 720)) * 4)
    server = daemon(*BULKY, "--realtime", "--loop", "a=big.y4m")
    stalled = Client().subscribe("a", delivery="lossless")
    wait_for(lambda: "64 MiB" in server.log())
    assert stalled.until("bye")[-1]["code"] == "too_slow"
    assert len(records(mvec("watch", "--json", "--count", "2").stdout)) == 2


def test_a_killed_subscriber_releases_the_file(daemon, long_clip):
    server = daemon(*BULKY, f"a={long_clip}")
    witness = Client().subscribe("a", delivery="latest")
    with subprocess.Popen([BUILD / "mvec", "watch", "--json"], stdout=subprocess.PIPE) as victim:
        victim.stdout.readline()
        victim.send_signal(signal.SIGKILL)
    assert fields(witness.until("end"))[-1]["frame"] == 199
    wait_for(lambda: server.status()["clients"] == 2)


@pytest.mark.parametrize("garbage", [
    b"GET / HTTP/1.1\r\n\r\n",
    np.random.default_rng(1).bytes(4000),
    b"\xff\xff\xff\xff\x01\0\0\0",
    pack(b"{not json"),
    pack(b"[" * 100000),
    pack(b""),
    pack([1]),
    pack({"request": "status"}),
    pack({"id": 1, "request": "status"}, kind=2),
    pack(b"", kind=3),
    pack({"id": 1, "request": "status"}, kind=3),
    pack(b"[]" + bytes(6), kind=3),
], ids=range(12))
def test_garbage_ends_only_its_own_connection(daemon, clip, garbage):
    daemon(f"a={clip}")
    vandal = Client()
    vandal.socket.sendall(garbage)
    assert vandal.receive()["code"] == "bad_message" and vandal.receive() is None
    assert watched_frames() == list(range(1, 12))


def test_requests_wait_for_a_client_that_does_not_read_its_replies(daemon, clip):
    daemon(f"a={clip}")
    greedy, count = Client(), 20000
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(greedy.socket.sendall, b"".join(pack({"id": i, "request": "status"}) for i in range(count)))
        assert watched_frames() == list(range(1, 12))
        assert not sending.done()
        assert [greedy.receive()["id"] for _ in range(count)] == list(range(count))


def test_a_client_that_closes_its_half_still_gets_its_replies(daemon):
    daemon()
    client = Client(greet=False)
    client.socket.sendall(pack({"id": 1, "request": "hello", "version": 1}) + pack({"id": 2, "request": "status"}))
    client.socket.shutdown(socket.SHUT_WR)
    assert [message["id"] for message in iter(client.receive, None)] == [1, 2]


def test_a_client_that_never_finishes_its_hello_is_let_go(daemon, quick_timers):
    daemon()
    mute = Client(greet=False)
    mute.socket.sendall(pack({"id": 1, "request": "hello", "version": 1})[:-1])
    assert mute.receive()["code"] == "hello_required"


def test_a_flood_of_requests_does_not_keep_others_waiting(daemon, clip):
    daemon(*[f"s{i}={clip}" for i in range(20)])
    flooder, other = Client(), Client()
    flood = pack({"id": 1, "request": "status"}) * 1000 + pack({"id": 2, "request": "remove", "name": "s0"})
    with ThreadPoolExecutor() as pool:
        pool.submit(flooder.socket.sendall, flood)
        flooder.read()
        reader = pool.submit(lambda: [flooder.reader.read(int.from_bytes(flooder.reader.read(8)[:4], "little"))
                                      for _ in range(1000)][-1])
        assert len(other.request("status")["result"]["streams"]) == 20
        assert json.loads(reader.result()) == {"id": 2, "result": {}}


def test_requests_are_carried_out_for_a_client_that_has_left(daemon, clip):
    server = daemon()
    client = Client()
    freeze(server.process)
    client.socket.sendall(b"".join(pack({"id": i, "request": "add", "name": f"s{i}", "url": clip}) for i in range(12)))
    client.close()
    server.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len((status := server.status())["streams"]) == 12 and status["clients"] == 1)
