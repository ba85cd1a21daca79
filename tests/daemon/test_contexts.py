"""Encoders' contexts, as a client written from docs/protocol.md sees them."""
import mmap
import os
import resource
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import BULKY, estimate, skip_if_emulated, wait_for
from protocol_client import Client, fields

WIDTH, HEIGHT = 96, 64
SIZE = WIDTH * HEIGHT
FRAMES = [scenes.to_bytes(frame) for frame in scenes.panning(WIDTH, HEIGHT, 6, 2, -1)]
FULL = {"method": "full", "range": 10}
MIB = 1 << 20


class Encoder(Client):
    """A client with one context."""

    def __init__(self, width=WIDTH, height=HEIGHT, slots=4, options=FULL, **keys):
        super().__init__()
        self.context = self.request("open", width=width, height=height, slots=slots, options=options, **keys)["result"]["context"]
        if keys.get("memory"):
            self.descriptor = self.reader.raw.descriptors.pop()
            self.memory = mmap.mmap(self.descriptor, keys["memory"])

    def put(self, slot, data=None, **keys):
        return self.packed("put", data, context=self.context, slot=slot, **keys)

    def search(self, slot, *references, **keys):
        return self.packed("search", context=self.context, slot=slot, references=references, **keys)

    def exchange(self, *requests):
        """Their replies, which must come in order."""
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(self.socket.sendall, b"".join(requests))
            replies = [self.read() for _ in requests]
            sending.result()
        assert [reply["id"] for reply in replies] == list(range(self.last_id - len(requests) + 1, self.last_id + 1))
        return replies


def middle(field):
    place = field["rows"] // 2 * field["cols"] + field["cols"] // 2
    return field["dx"][place], field["dy"][place]


def planes(field):
    return [field.get(key) for key in ("block", "dx", "dy", "sad", "confidence", "activity")]


@pytest.mark.parametrize("width, height", [(96, 64), (97, 61), (1, 1)])
@pytest.mark.parametrize("method", ["full", "pyramid"])
def test_fields_are_those_of_the_scalar_code_however_frames_travel(daemon, backend, method, width, height):
    frames = scenes.with_noise(scenes.panning(width, height, 2, 3, -2), 4)
    flags = f"--backend scalar --method {method} --subpel 4 --lambda 6 --activity --confidence".split()
    wanted = [planes(estimate(*flags, "--block", str(block), "-", input=scenes.y4m(frames))[0]) for block in (8, 16, 32)]
    daemon("--backend", backend)
    encoder = Encoder(width, height, memory=MIB, options={"method": method, "subpel": 4, "lambda": 6, "activity": True})
    for shared in (False, True):
        for stride in (width, width + 13, -width - 3):
            offset = 5 + (height - 1) * max(0, -stride)
            for slot, frame in enumerate(frames):
                data, pixels = bytearray(np.random.default_rng(1).bytes(5 + height * abs(stride))), scenes.to_bytes(frame)
                for y in range(height):
                    data[offset + y * stride:offset + y * stride + width] = pixels[y * width:(y + 1) * width]
                encoder.memory[:len(data)] = data if shared else bytes(len(data))
                put, = encoder.exchange(encoder.put(slot, None if shared else data, offset=offset, stride=stride))
                assert put["result"] == {}
            reply, = encoder.exchange(encoder.search(1, 0, blocks=[8, 16, 32], options={"confidence": True}))
            assert [planes(field) for field in reply["fields"]] == wanted


def test_any_slot_is_searched_against_any_others(daemon, backend):
    daemon("--backend", backend)
    encoder = Encoder()
    *_, reply = encoder.exchange(*[encoder.put(slot, FRAMES[slot]) for slot in range(4)], encoder.search(1, 0, 3, 1, 2, tag=-7))
    assert reply["tag"] == -7 and reply["result"] == {"fields": 4}
    assert [(field["frame"], field["ref"], *middle(field)) for field in reply["fields"]] == [
        (1, 0, 2, -1), (1, 3, -4, 2), (1, 1, 0, 0), (1, 2, -2, 1)]


def test_a_search_sees_the_puts_before_it_and_none_after(daemon, backend):
    daemon("--backend", backend)
    encoder, random = Encoder(), np.random.default_rng(1)
    held, wanted = [0] * 4, []
    requests = [encoder.put(slot, FRAMES[0]) for slot in range(4)]
    for slot, frame, first, second in random.integers(0, (4, 6, 4, 4), (1500, 4)).tolist():
        held[slot] = frame
        wanted.append((2 * (held[first] - held[second]), held[second] - held[first]))
        requests += [encoder.put(slot, FRAMES[frame]), encoder.search(first, second)]
        if frame == slot:
            requests.append(encoder.packed("status"))
    assert [middle(reply["fields"][0]) for reply in encoder.exchange(*requests) if "fields" in reply] == wanted


@pytest.mark.parametrize("request_name, keys, code, named", [
    ("open", {"width": 0}, "bad_value", "width"),
    ("open", {"height": 32769}, "bad_value", "height"),
    ("open", {"width": 7680, "height": 7680}, "bad_value", "7680x7680"),
    ("open", {"width": 1.5}, "bad_request", "width"),
    ("open", {"slots": 257}, "bad_value", "slots"),
    ("open", {"memory": -1}, "bad_value", "memory"),
    ("open", {"options": {"lambda": 1001}}, "bad_value", "lambda"),
    ("open", {"options": {"lamda": 1}}, "unknown_option", "lambda"),
    ("open", {"options": {"password": "hunter2"}}, "unknown_option", "password"),
    ("open", {"options": []}, "bad_request", "options"),
    ("open", {"width": 7680, "height": 4320, "slots": 33}, "limit_reached", "MiB"),
    ("put", {"context": 2}, "unknown_context", "context 2"),
    ("put", {"context": None}, "bad_request", "context"),
    ("put", {"slot": 4}, "bad_value", "slot"),
    ("put", {"slot": 1 << 32}, "bad_value", "slot"),
    ("put", {"stride": WIDTH - 1}, "bad_value", "stride"),
    ("put", {"stride": WIDTH + 1}, "bad_value", "stride"),
    ("put", {"stride": -WIDTH}, "bad_value", "stride"),
    ("put", {"stride": -WIDTH, "offset": SIZE - WIDTH + 1}, "bad_value", "offset"),
    ("put", {"stride": -(1 << 63)}, "bad_value", "stride"),
    ("put", {"offset": 1}, "bad_value", "offset"),
    ("put", {"offset": (1 << 63) - 1}, "bad_value", "offset"),
    ("put", {"data": bytes(SIZE - 1)}, "bad_value", f"{SIZE - 1} bytes"),
    ("put", {"data": b""}, "bad_value", "0 bytes"),
    ("put", {"data": 64 * MIB + 1}, "limit_reached", "64 MiB"),
    ("put", {"data": 70 * MIB}, "limit_reached", "64 MiB"),
    ("search", {"slot": -1}, "bad_value", "slot"),
    ("search", {"slot": 3}, "empty_slot", "slot 3"),
    ("search", {"references": [0, 2]}, "empty_slot", "slot 2"),
    ("search", {"references": [4]}, "bad_value", "reference"),
    ("search", {"references": []}, "bad_value", "references"),
    ("search", {"references": [0] * 17}, "bad_value", "references"),
    ("search", {"references": 0}, "bad_request", "references"),
    ("search", {"blocks": [12]}, "bad_value", "block"),
    ("search", {"options": {"range": 65}}, "bad_value", "range"),
    ("search", {"data": b"x"}, "bad_value", "predictors"),
    ("close", {"context": 0}, "unknown_context", "context 0"),
], ids=lambda value: str(value)[:40])
def test_a_mistake_is_named_and_changes_nothing(daemon, request_name, keys, code, named):
    daemon()
    encoder = Encoder(memory=SIZE)
    sound = {"open": {"width": WIDTH, "height": HEIGHT, "slots": 2}, "put": {"context": 1, "slot": 0},
             "search": {"context": 1, "slot": 1, "references": [0]}, "close": {}}[request_name]
    keys = {**sound, **keys, **({"data": bytes(keys["data"])} if "data" in keys else {})}
    *_, refusal, after = encoder.exchange(encoder.put(0, FRAMES[0]), encoder.put(1, FRAMES[1]),
                                          encoder.packed(request_name, tag=9, **keys), encoder.search(1, 0))
    assert refusal["tag"] == 9 and refusal["error"]["code"] == code and named in refusal["error"]["message"]
    assert "hunter2" not in str(refusal) and middle(after["fields"][0]) == (2, -1)


def test_a_search_for_too_many_fields_is_refused(daemon):
    daemon()
    encoder = Encoder(7680, 4320, slots=1)
    error = encoder.exchange(encoder.search(0, *[0] * 5, blocks=[4]))[0]["error"]
    assert error["code"] == "limit_reached" and "80 MiB" in error["message"]


def test_contexts_are_limited_and_private_to_their_client(daemon):
    server = daemon()
    encoder, other = Encoder(), Client()
    limits, opening = encoder.welcome["limits"], {"width": 8, "height": 8, "slots": 1}
    assert other.request("close", context=encoder.context)["error"]["code"] == "unknown_context"
    replies = encoder.exchange(*[encoder.packed("open", **opening) for _ in range(limits["client_contexts"])])
    assert all("result" in reply for reply in replies[:-1]) and replies[-1]["error"]["code"] == "limit_reached"
    closed, late, opened = encoder.exchange(encoder.packed("close", context=encoder.context), encoder.put(0, FRAMES[0]),
                                            encoder.packed("open", **opening))
    assert closed["result"] == {} and late["error"]["code"] == "unknown_context" and "result" in opened
    crowd = [Client() for _ in range(limits["contexts"] // limits["client_contexts"] - 1)]
    assert all("result" in each.request("open", **opening) for each in crowd for _ in range(limits["client_contexts"]))
    assert "the daemon" in other.request("open", **opening)["error"]["message"]
    assert server.status()["contexts"] == limits["contexts"]


def test_a_client_that_reads_nothing_is_held_back_and_loses_nothing(daemon):
    daemon()
    encoder, count = Encoder(options={"method": "full", "range": 1, "block": 4}), 6000
    encoder.exchange(encoder.put(0, FRAMES[0]))
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(encoder.socket.sendall, b"".join(encoder.search(0, 0, tag=tag) for tag in range(count)))
        other = Encoder()
        replies = other.exchange(other.put(0, FRAMES[0]), *[other.search(0, 0) for _ in range(500)])
        assert all("result" in reply for reply in replies) and not sending.done()
        assert [encoder.read()["tag"] for _ in range(count)] == list(range(count))


def test_a_client_that_closes_its_half_still_gets_its_fields(daemon):
    daemon()
    encoder = Encoder()
    encoder.socket.sendall(encoder.put(0, FRAMES[0]) + b"".join(encoder.search(0, 0) for _ in range(100)))
    encoder.socket.shutdown(socket.SHUT_WR)
    assert [len(reply.get("fields", [])) for reply in iter(encoder.read, None)] == [0] + [1] * 100


def test_a_context_is_gone_for_the_request_after_its_close(daemon):
    """The context ends while the loop is busy with the replies before."""
    daemon()
    encoder = Encoder()
    for _ in range(300):
        encoder.context = encoder.request("open", width=32, height=32, slots=1, options=FULL)["result"]["context"]
        replies = encoder.exchange(encoder.put(0, bytes(32 * 32)), *(encoder.search(0, 0) for _ in range(30)),
                                   encoder.packed("close", context=encoder.context), encoder.packed("status"))
        assert replies[-1]["result"]["contexts"] == 1


def test_shared_memory_arrives_through_a_full_socket(daemon, long_clip):
    server = daemon(*BULKY, "--loop", f"a={long_clip}")
    client = Client().subscribe("a", delivery="lossless")
    for count in range(1, 11):
        client.socket.sendall(client.packed("open", width=8, height=8, slots=1, memory=count))
        wait_for(lambda: server.status()["contexts"] == count)
        while "id" not in client.read():
            pass
        assert os.fstat(client.reader.raw.descriptors.pop()).st_size == count


def test_shared_memory_cannot_be_resized_and_may_be_overwritten_at_any_time(daemon, backend):
    daemon("--backend", backend)
    encoder = Encoder(memory=4 * mmap.PAGESIZE)
    for size in (0, MIB):
        with pytest.raises(PermissionError):
            os.ftruncate(encoder.descriptor, size)
    with ThreadPoolExecutor() as pool:
        work = pool.submit(encoder.exchange, *[request(0) for _ in range(500)
                                               for request in (encoder.put, lambda slot: encoder.search(slot, slot))])
        while not work.done():
            encoder.memory[:] = os.urandom(len(encoder.memory))
            encoder.memory.madvise(mmap.MADV_REMOVE)
        assert all("result" in reply for reply in work.result())
    *_, after = encoder.exchange(encoder.put(0, FRAMES[0]), encoder.put(1, FRAMES[1]), encoder.search(1, 0))
    assert middle(after["fields"][0]) == (2, -1)


def test_all_is_freed_when_a_client_vanishes_half_way(daemon, backend):
    skip_if_emulated("MADV_REMOVE does nothing")
    server = daemon("--backend", backend)

    def vanish(cut):
        encoder = Encoder(640, 360, memory=8 * MIB)
        requests = (encoder.put(0) + b"".join(encoder.search(0, 0, 0) for _ in range(100))
                    + encoder.packed("open", width=64, height=64, slots=9, memory=MIB) + encoder.put(0, bytes(640 * 360)))
        encoder.socket.sendall(requests[:cut])
        encoder.close()
        wait_for(lambda: (status := server.status())["contexts"] == status["context_bytes"] == 0 and status["clients"] == 1)
        assert os.fstat(encoder.descriptor).st_blocks == 0

    vanish(0)
    _, threads, descriptors = server.usage()
    for cut in (3, 40, 3000, 20000, None):
        vanish(cut)
    wait_for(lambda: (usage := server.usage())[1] <= threads and usage[2] <= descriptors)
    assert "mvec-frames" not in Path(f"/proc/{server.process.pid}/maps").read_text()


@pytest.mark.parametrize("searches", [1, 300])
def test_a_dead_clients_search_is_not_finished(daemon, searches):
    """One such search would take the scalar code minutes. With 300, the daemon has stopped reading."""
    server = daemon("--backend", "scalar", preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}))
    encoder = Encoder(176, 144, options={"method": "full", "range": 64})
    encoder.exchange(encoder.put(0, bytes(176 * 144)))
    encoder.socket.sendall(b"".join(encoder.search(0, *[0] * 16, blocks=[4, 8, 16, 32]) for _ in range(searches)))
    encoder.close()
    wait_for(lambda: server.status()["contexts"] == 0)


def test_a_limit_on_files_only_refuses_the_shared_memory(daemon):
    daemon(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB)))
    error = Client().request("open", width=8, height=8, slots=1, memory=2 * MIB)["error"]
    assert error["code"] == "no_resources" and "shared memory" in error["message"]
    assert Encoder(memory=MIB).context == 1


def test_a_stopping_daemon_leaves_a_busy_client_its_frames(daemon):
    server = daemon()
    encoder = Encoder(memory=SIZE)
    encoder.memory[:] = FRAMES[0]
    encoder.socket.sendall(encoder.put(0) + b"".join(encoder.search(0, *[0] * 16) for _ in range(200)))
    server.stop()
    assert encoder.memory[:] == FRAMES[0]


def test_busy_streams_and_a_busy_encoder_both_get_on(daemon, backend, long_clip):
    skip_if_emulated("so many wide searches take many minutes")
    daemon("--backend", backend, "--method", "full", "--range", "64", "--loop", *[f"s{i}={long_clip}" for i in range(8)])
    watcher, encoder = Client().subscribe(), Encoder(176, 144, options={"method": "full", "range": 64})
    encoder.exchange(encoder.put(0, bytes(176 * 144)))
    seen, answered, backlog = set(), 0, 100
    encoder.socket.sendall(b"".join(encoder.search(0, 0) for _ in range(backlog)))

    def both_got_on():
        nonlocal answered
        for ready in select.select([watcher.socket, encoder.socket], [], [])[0]:
            if ready is watcher.socket:
                seen.update((field["stream"], field["frame"]) for field in fields([watcher.read()]))
            else:
                answered += len(encoder.read()["fields"])
                encoder.socket.sendall(encoder.search(0, 0))
        return answered > 2 * backlog and len(seen) > 2 * backlog and len({stream for stream, _ in seen}) == 8

    wait_for(both_got_on)
