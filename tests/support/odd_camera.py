"""An RTSP camera with the habits of real ones that no well-behaved server has. A test overrides a step, or passes it."""
import base64
import contextlib
import hashlib
import itertools
import re
import socket
import socketserver
import ssl
import struct
import threading
import time
import urllib.request
from dataclasses import dataclass, field

import footage
from waiting import PATIENCE

HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}
NAMES = {"h264": "H264", "hevc": "H265"}


@dataclass
class Packet:
    frame: int
    sequence: int
    timestamp: int
    marker: bool
    payload: bytes
    kind: int = 96
    source: int = 0x5eed

    def __bytes__(self):
        return struct.pack(">BBHII", 0x80, self.marker << 7 | self.kind, self.sequence % 2**16, self.timestamp % 2**32,
                           self.source) + self.payload


def units(frame):
    return [unit.rstrip(b"\0") for unit in frame.split(b"\0\0\1")[1:]]


def unit_type(unit, codec):
    return unit[0] & 31 if codec == "h264" else unit[0] >> 1


def without(frames, codec, *types):
    return [b"".join(b"\0\0\0\1" + unit for unit in units(frame) if unit_type(unit, codec) not in types) for frame in frames]


def fragments(unit, codec, size):
    if len(unit) <= size:
        return [unit]
    head, body = (bytes([unit[0] & 0xe0 | 28]), unit[1:]) if codec == "h264" else (bytes([49 << 1, unit[1]]), unit[2:])
    pieces = [body[at:at + size - 3] for at in range(0, len(body), size - 3)]
    return [head + bytes([unit_type(unit, codec) | 0x80 * (i == 0) | 0x40 * (i == len(pieces) - 1)]) + piece
            for i, piece in enumerate(pieces)]


def is_right_digest(header, method, algorithm, password, nonce):
    """By RFC 7616."""
    given = urllib.request.parse_keqv_list(urllib.request.parse_http_list(header.partition(" ")[2])) if "," in header else {}

    def digest(*parts):
        return hashlib.new(HASHES[algorithm.removesuffix("-sess")], ":".join(map(str, parts)).encode()).hexdigest()

    key = digest("admin", given.get("realm"), password)
    if algorithm.endswith("-sess"):
        key = digest(key, nonce, given.get("cnonce"))
    counted = (given["nc"], given["cnonce"], given["qop"]) if "qop" in given else ()
    request = digest(method, given.get("uri"), *[digest("")] * (given.get("qop") == "auth-int"))
    return given.get("response") == digest(key, nonce, *counted, request)


@dataclass
class Request:
    method: str
    uri: str
    headers: dict
    connection: "Connection" = field(repr=False)


class Connection(socketserver.BaseRequestHandler):
    def setup(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lock, self.over, self.target, self.datagrams = threading.Lock(), threading.Event(), None, None
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)

    def write(self, data):
        with self.lock:
            self.request.sendall(data)

    def send(self, packet):
        if self.target:
            self.datagrams.sendto(packet, self.target)
        else:
            self.write(struct.pack(">cBH", b"$", self.server.channel, len(packet)) + packet)

    def handle(self):
        reader = self.request.makefile("rb")
        while first := reader.readline():
            method, uri, _ = first.decode().split(" ", 2)
            lines = itertools.takewhile(bool, (line.decode().strip() for line in reader))
            request = Request(method, uri, {key.lower(): value for key, value in (line.split(": ", 1) for line in lines)}, self)
            self.server.requests.append(request)
            if not method.startswith("RTSP/") and not self.server.answer(request):
                return

    def finish(self):
        if self.server.stops_with_connection:
            self.over.set()
        self.request.close()


class OddCamera(socketserver.ThreadingTCPServer):
    """`on_METHOD` takes the request, and returns a status, headers and perhaps a body; "hang up"; or None for the usual.
    `edit` takes the list of a frame's packets, and returns what to send."""
    daemon_threads = True

    def __init__(self, frames=None, codec="h264", certificate=None, host="127.0.0.1", **habits):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), Connection)
        self.frames, self.codec, self.port = frames or footage.pan(codec), codec, self.server_address[1]
        self.rate, self.size, self.channel, self.wake, self.first, self.count = 25, 500, 0, 0, 0, None
        self.description = f"m=video 0 RTP/AVP 96\r\na=rtpmap:96 {NAMES[codec]}/90000\r\na=control:track\r\n"
        self.session, self.line_end, self.edit, self.guard = "77", "\r\n", lambda packets: packets, lambda request: None
        self.requests, self.tls, self.stops_with_connection, self.hangs_up = [], None, True, False
        vars(self).update(habits)
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(*certificate)
        self.url = f"rtsps://localhost:{self.port}/main" if certificate else \
            f"rtsp://{f'[{host}]' if ':' in host else host}:{self.port}/main"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, address):
        with contextlib.suppress(OSError):  # clients hang up
            raise

    def close(self):
        self.shutdown()
        self.server_close()

    def asked(self, method):
        return [request for request in self.requests if request.method == method]

    def describe_with(self, some_units):
        """Puts the parameter sets among them in the description."""
        found = {unit_type(unit, self.codec): base64.b64encode(unit).decode() for unit in some_units}
        self.description += "a=fmtp:96 " + (f"sprop-parameter-sets={found[7]},{found[8]}" if self.codec == "h264" else
                                            f"sprop-vps={found[32]};sprop-sps={found[33]};sprop-pps={found[34]}") + "\r\n"

    def set_up(self, request):
        connection = request.connection
        if not (ports := re.search(r"client_port=(\d+)-\d+", request.headers["transport"])):
            return 200, ["Transport: RTP/AVP/TCP;unicast;interleaved=0-1"]
        own = connection.datagrams, connection.reports = [socket.socket(self.address_family, socket.SOCK_DGRAM) for _ in range(2)]
        for each in own:
            each.bind((self.server_address[0], 0))
            each.settimeout(PATIENCE)
        connection.target = connection.client_address[0], int(ports[1])
        return 200, [f"Transport: RTP/AVP;unicast;{ports[0]};server_port={own[0].getsockname()[1]}-{own[1].getsockname()[1]}"]

    def usual(self, request):
        if request.method == "DESCRIBE":
            return 200, ["Content-Type: application/sdp"], "v=0\r\ns=yard\r\nt=0 0\r\n" + self.description
        return self.set_up(request) if request.method == "SETUP" else (200, ["Public: DESCRIBE, SETUP, PLAY, GET_PARAMETER"])

    def answer(self, request):
        reply = self.guard(request) or getattr(self, "on_" + request.method, lambda request: None)(request) or self.usual(request)
        if reply == "hang up":
            return False
        status, headers, body = (*reply, "")[:3]
        session = [f"Session: {self.session}"] * (request.method == "SETUP" and status == 200)
        lines = [f"RTSP/1.0 {status} Whatever", f"CSeq: {request.headers['cseq']}", f"content-length: {len(body)}", *session]
        request.connection.write(self.line_end.join([*lines, *headers, "", body]).encode())
        if request.method == "PLAY" and status == 200:
            threading.Thread(target=self.play, args=(request.connection,), daemon=True).start()
        return "Connection: close" not in headers

    def play(self, connection):
        start, sequences = time.monotonic() + self.wake, itertools.count(65500)
        frames = itertools.islice(itertools.cycle(self.frames), self.first, self.count and self.first + self.count)
        with contextlib.suppress(OSError):
            for number, frame in enumerate(frames):
                payloads = [piece for unit in units(frame) for piece in fragments(unit, self.codec, self.size)]
                packets = [Packet(number, next(sequences), round(90000 * number / self.rate), i == len(payloads), payload)
                           for i, payload in enumerate(payloads, 1)]
                if connection.over.wait(start + number / self.rate - time.monotonic()):
                    return
                for packet in self.edit(packets):
                    connection.write(packet) if isinstance(packet, bytes) else connection.send(bytes(packet))
            if self.hangs_up:
                connection.request.shutdown(socket.SHUT_WR)


def digest_guard(challenges, accepted, password="hunter2", nonce=lambda: "n=once", extra=()):
    """Refuses all but the login admin, answered with the algorithm `accepted`, or with Basic."""
    def guard(request):
        header = request.headers.get("authorization", "")
        if (header == "Basic " + base64.b64encode(f"admin:{password}".encode()).decode() if accepted == "Basic"
                else is_right_digest(header, request.method, accepted, password, nonce())):
            return None
        return 401, [*(f"WWW-Authenticate: {each.format(nonce=nonce())}" for each in challenges), *extra]
    return guard


def only_udp(refusal=(461, [])):
    return lambda request: refusal if "TCP" in request.headers["transport"] else None
