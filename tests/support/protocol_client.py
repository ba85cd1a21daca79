"""A client written from docs/protocol.md, which shares no code with libmvec."""
import collections
import contextlib
import io
import json
import math
import socket
import struct
import time

from waiting import PATIENCE

HEADER = struct.Struct("<IIQQQQdddIIIIIIdd")
HEADER_KEYS = ("size flags epoch frame ref dropped pts ref_pts time width height rotation block cols rows capture_time "
               "decoded_time").split()


def pack(message, kind=1):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return struct.pack("<II", len(body), kind) + body


def pack_parcel(message, data):
    text = json.dumps(message).encode()
    return pack(text + bytes(8 - len(text) % 8) + data, kind=3)


def parse_parcel(body):
    """The reply or the event, with its fields, or with its picture as "file"."""
    end = body.index(0)
    reply, offset = {**json.loads(body[:end]), "fields": []}, end // 8 * 8 + 8
    while offset < len(body):
        size, kind = struct.unpack_from("<II", body, offset)
        if kind == 2:
            reply["fields"].append(parse_field(body[offset + 8:offset + 8 + size]))
        if kind == 4:
            del reply["fields"]
            reply["file"] = body[offset + 8:offset + 8 + size]
        offset += 8 + (size + 7) // 8 * 8
    return reply


def parse_field(body):
    field = {key: None if math.isnan(value) else value for key, value in zip(HEADER_KEYS, HEADER.unpack_from(body))}
    planes, offset = {}, field["size"]
    while offset < len(body):
        tag, size = struct.unpack_from("<4sI", body, offset)
        planes[tag] = body[offset + 8:offset + 8 + size]
        offset += 8 + (size + 7) // 8 * 8
    blocks = field["cols"] * field["rows"]
    quarters = struct.unpack(f"<{2 * blocks}h", planes[b"VECS"])
    field["suspect"] = bool(field["flags"] & 1)
    field["stream"] = planes[b"NAME"][:-1].decode()
    field["dx"] = [value / 4 for value in quarters[0::2]]
    field["dy"] = [value / 4 for value in quarters[1::2]]
    field["sad"] = list(struct.unpack(f"<{blocks}I", planes[b"SADS"]))
    if b"CONF" in planes:
        field["confidence"] = list(planes[b"CONF"])
    if b"ACTV" in planes:
        field["activity"] = list(struct.unpack(f"<{blocks}I", planes[b"ACTV"]))
    return field


class Receiver(io.RawIOBase):
    """Reads a socket, and keeps the descriptors that come with its bytes."""

    def __init__(self, source):
        self.source, self.descriptors = source, []

    def readable(self):
        return True

    def readinto(self, buffer):
        data, descriptors, _, _ = socket.recv_fds(self.source, len(buffer), 1)
        self.descriptors += descriptors
        buffer[:len(data)] = data
        return len(data)


class Client:
    def __init__(self, greet=True, path="mvecd.sock"):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(path)
        self.reader = io.BufferedReader(Receiver(self.socket))
        self.kept = collections.deque()
        self.last_id = 0
        self.welcome = self.request("hello", version=1)["result"] if greet else None

    def close(self):
        self.reader.close()
        self.socket.close()

    def read(self):
        """The next message from the socket, or None once it is closed."""
        try:
            prefix = self.reader.read(8)
        except ConnectionResetError:
            return None
        if not prefix:
            return None
        size, kind = struct.unpack("<II", prefix)
        body = self.reader.read(size)
        parse = {1: json.loads, 2: parse_field, 3: parse_parcel}.get(kind)
        return parse(body) if parse else self.read()

    def packed(self, request, data=None, **keys):
        self.last_id += 1
        message = {"id": self.last_id, "request": request, **keys}
        return pack(message) if data is None else pack_parcel(message, data)

    def request(self, request, **keys):
        self.socket.sendall(self.packed(request, **keys))
        while (message := self.read()).get("id") != self.last_id:
            self.kept.append(message)
        return message

    def ask(self, request, **keys):
        """Whatever comes next, as a daemon that has already said `bye` sends no reply."""
        with contextlib.suppress(BrokenPipeError):
            self.socket.sendall(pack({"id": 1, "request": request, **keys}))
        return self.read()

    def subscribe(self, *streams, **keys):
        reply = self.request("subscribe", **({"streams": streams} if streams else {}), **keys)
        assert reply["result"] == {}
        return self

    def receive(self):
        return self.kept.popleft() if self.kept else self.read()

    def take_until(self, condition):
        """All fields up to and including the first that meets the condition."""
        found, deadline = [], time.monotonic() + PATIENCE
        while not (found and condition(found[-1])):
            assert time.monotonic() < deadline, "no field met the condition"
            message = self.receive()
            assert message.get("notice") not in ("end", "bye"), message
            found += fields([message])
        return found

    def take(self, count):
        return [self.take_until(bool)[0] for _ in range(count)]

    def until(self, notice):
        """All messages up to and including that notice."""
        messages, deadline = [self.receive()], time.monotonic() + PATIENCE
        while messages[-1].get("notice") != notice:
            assert time.monotonic() < deadline, f"no '{notice}' came"
            messages.append(self.receive())
        return messages


def fields(messages):
    return [message for message in messages if "dx" in message]
