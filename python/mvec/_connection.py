"""The socket and its messages."""
import array
import collections
import contextlib
import json
import os
import socket
import struct
from typing import Any

import numpy as np

from ._records import Field, Picture, aligned, parse_field

PREFIX = struct.Struct("<II")
JSON, FIELD, PARCEL, PICTURE = 1, 2, 3, 4
MAX_MESSAGE_BYTES = 128 << 20
REPLY_SECONDS = 30

Address = str | os.PathLike[str] | None
Message = Field | dict[str, Any]


class Error(Exception):
    """The daemon has refused something, or a stream has failed. `code` is stable, such as "unknown_stream"."""

    def __init__(self, code: str, message: str):
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class Disconnected(Error):
    """The daemon is away ("unreachable"), has died ("closed"), or has said why it closes, such as "shutdown"."""


def candidates(address: Address) -> list[str]:
    if chosen := address or os.environ.get("MVEC_SOCKET"):
        return [os.fspath(chosen)]
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return [f"{runtime}/mvecd.sock"] * bool(runtime) + ["/run/mvecd/mvecd.sock"]


def connect(address: Address) -> socket.socket:
    causes, away = [], True
    for path in candidates(address):
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(REPLY_SECONDS)
            connection.connect(path)
            return connection
        except OSError as error:
            connection.close()
            causes.append(f"{path}: {error.strerror or error}")
            away = isinstance(error, (FileNotFoundError, ConnectionRefusedError, BlockingIOError))
    raise (Disconnected if away else Error)("unreachable", "cannot reach the daemon: " + "; ".join(causes))


def parse_parcel(body: bytes) -> dict[str, Any]:
    end = body.index(0)
    message: dict[str, Any] = json.loads(body[:end])
    offset, fields = aligned(end + 1), []
    while offset < len(body):
        size, kind = PREFIX.unpack_from(body, offset)
        offset += PREFIX.size
        if kind == FIELD:
            fields.append(parse_field(memoryview(body)[offset:offset + size]))
        if kind == PICTURE:
            key = "result" if "result" in message else "picture"
            facts = message[key]
            return {**message, key: Picture(body[offset:offset + size], *(facts[name] for name in Picture._fields[1:]))}
        offset += aligned(size)
    return {**message, "result": fields}


class Connection:
    def __init__(self, address: Address):
        self.socket = connect(address)
        self.descriptors: list[int] = []  # of the shared memory that came with the latest message
        self.kept: collections.deque[Message] = collections.deque()
        self.last_id = 0
        self.process = os.getpid()
        try:
            self.request("hello", version=1)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.close_descriptors()
        self.socket.close()

    def close_descriptors(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())

    def check_process(self) -> None:
        """Two processes on one socket would take each other's replies."""
        if os.getpid() != self.process:
            raise Error("forked", "this connection to the daemon was made before a fork; make a new one in each process")

    def read_exactly(self, size: int) -> bytes:
        parts = []
        while size:
            try:
                part, attached, flags, _ = self.socket.recvmsg(min(size, 1 << 18), socket.CMSG_SPACE(4), socket.MSG_CMSG_CLOEXEC)
            except OSError as error:
                raise Disconnected("closed", f"the connection to the daemon has failed: {error}") from error
            self.descriptors += [number for *_, numbers in attached for number in array.array("i", numbers)]
            if flags & socket.MSG_CTRUNC:
                raise Error("no_resources", "shared memory did not arrive, as this process is out of file descriptors")
            if not part:
                raise Disconnected("closed", "the connection to the daemon is closed")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def with_luma(self, field: Field) -> Field:
        """A copy, as a mapping would hold a descriptor for as long as the frame is kept."""
        if self.descriptors:
            field.frame_luma = np.empty((field.height, field.width), np.uint8)
            os.preadv(self.descriptors[0], [field.frame_luma.data], 0)
        return field

    def read(self) -> Message:
        while True:
            self.close_descriptors()
            size, kind = PREFIX.unpack(self.read_exactly(PREFIX.size))
            if size > MAX_MESSAGE_BYTES:
                raise Disconnected("bad_message", "what listens on that socket is not mvecd")
            body = self.read_exactly(size)
            if kind == FIELD:
                return self.with_luma(parse_field(body))
            if kind == PARCEL:
                return parse_parcel(body)
            if kind == JSON:
                message: dict[str, Any] = json.loads(body)
                if message.get("notice") == "bye":
                    raise Disconnected(message["code"], message["message"])
                return message

    def receive(self) -> Message:
        self.check_process()
        return self.kept.popleft() if self.kept else self.read()

    def request(self, request: str, data: bytes = b"", /, **keys: object) -> Any:
        """Keys that are None are left out. What comes before the reply is kept for receive()."""
        self.check_process()
        self.last_id += 1
        given = {key: value for key, value in keys.items() if value is not None}
        text = encode({"id": self.last_id, "request": request, **given})
        if data:
            text = text.ljust(aligned(len(text) + 1), b"\0")
        with contextlib.suppress(ConnectionError):  # reading will bring the reason
            self.socket.sendall(PREFIX.pack(len(text) + len(data), PARCEL if data else JSON) + text + data)
        while not (isinstance(message := self.read(), dict) and message.get("id") == self.last_id):
            self.kept.append(message)
        if "error" in message:
            raise Error(message["error"]["code"], message["error"]["message"])
        return message["result"]


def encode(request: dict[str, object]) -> bytes:
    try:
        return json.dumps(request, default=plain, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Error("bad_value", "all text must be UTF-8, a file's name too; rename the file, or link to it") from None


def plain(value: Any) -> object:
    """For NumPy's numbers, and paths."""
    return value.item() if hasattr(value, "item") else os.path.abspath(value)
