"""What it costs to hand fields out: to many subscribers, and as JSON."""
import contextlib
import json
import selectors
import socket
import struct
import time
from collections.abc import Iterator

from capacity import long_clip
from rig import FPS, Program, Rig, Row

SUBSCRIBERS, RECORDS, ROUNDS = 100, 500, 3
ROUND_SECONDS = 1.5


def pack(request: str, **keys: object) -> bytes:
    body = json.dumps({"id": 1, "request": request, **keys}).encode()
    return struct.pack("<II", len(body), 1) + body


def subscribe(rig: Rig) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(rig.socket))
    connection.sendall(pack("hello", version=1) + pack("subscribe"))
    return connection


def field_bytes(rig: Rig) -> int:
    with subscribe(rig) as connection, connection.makefile("rb") as messages:
        while True:
            size, kind = struct.unpack("<II", messages.read(8))
            if kind == 2:
                return int(8 + size)
            messages.read(size)


def seconds_per_byte(writer: Program, connections: list[socket.socket]) -> float:
    """Of the writer's main thread, while the connections are read."""
    buffer = bytearray(1 << 20)
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ, connection)

        def drain(seconds: float) -> int:
            count, end = 0, time.monotonic() + seconds
            while time.monotonic() < end:
                count += sum(key.data.recv_into(buffer) for key, _ in selector.select(seconds))
            return count

        drain(0.3)
        before = writer.main_thread_seconds()
        count = drain(ROUND_SECONDS)
        return (writer.main_thread_seconds() - before) / count


def fan_out(rig: Rig) -> Iterator[Row]:
    """The loop's thread does all that depends on the subscribers. The two writers take turns."""
    ours, bare = [], []
    with rig.start("bench/cameras", rig.clip, FPS) as server:
        with rig.daemon([f"rtsp://127.0.0.1:{server.read()}/camera"], "--method", "full", "--range", "1") as daemon:
            size = field_bytes(rig)
            for _ in range(ROUNDS):
                with contextlib.ExitStack() as stack:
                    ours.append(seconds_per_byte(daemon, [stack.enter_context(subscribe(rig)) for _ in range(SUBSCRIBERS)]))
                with contextlib.ExitStack() as stack:
                    pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in range(SUBSCRIBERS)]
                    ends = [end.fileno() for end, _ in pairs]
                    writer = stack.enter_context(rig.start("bench/bare_writes", size, FPS, *ends, pass_fds=ends))
                    bare.append(seconds_per_byte(writer, [end for _, end in pairs]))
    ours_ms, bare_ms = (1000 * sorted(times)[ROUNDS // 2] * size * SUBSCRIBERS for times in (ours, bare))
    yield Row(f"CPU time of a field to {SUBSCRIBERS} subscribers", ours_ms, "ms",
              f"{ours_ms / bare_ms:.2f} x bare writes, {bare_ms:.2f}")


def printing(rig: Rig) -> Iterator[Row]:
    """By the client's CPU time, as without a GPU the daemon cannot make fields as fast."""
    with rig.daemon([long_clip(rig)], "--block", "8", "--loop"):
        with rig.start("mvec", "watch", "--socket", rig.socket, "--json") as watch:
            watch.read_line()
            before = watch.cpu_seconds()
            for _ in range(RECORDS):
                watch.read_line()
            seconds = watch.cpu_seconds() - before
    yield Row("mvec watch --json into a pipe, 8x8 blocks", RECORDS / seconds, "records/s", "of its CPU time")
