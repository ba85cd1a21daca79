"""As much of an RTMP server as it takes to check a login by Adobe's scheme. It never sends video."""
import base64
import hashlib
import re
import socketserver
import struct
import threading
import urllib.parse

HANDSHAKE_BYTES, CHUNK_BYTES = 1536, 128


def digest(text):
    return base64.b64encode(hashlib.md5(text.encode()).digest()).decode()


def amf(text):
    return struct.pack(">H", len(text)) + text.encode()


class RtmpLogin(socketserver.ThreadingTCPServer):
    def __init__(self, user, password):
        super().__init__(("127.0.0.1", 0), Handler)
        self.login, self.accepted = (user, password), threading.Event()
        self.url = f"rtmp://127.0.0.1:{self.server_address[1]}/live/key"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(socketserver.StreamRequestHandler):
    def read_connect(self):
        self.rfile.read(1 + HANDSHAKE_BYTES)
        self.wfile.write(b"\3" + bytes(2 * HANDSHAKE_BYTES))
        self.rfile.read(HANDSHAKE_BYTES)
        size = int.from_bytes(self.rfile.read(12)[4:7], "big")
        body = self.rfile.read(size + (size - 1) // CHUNK_BYTES)
        return b"".join(body[at:at + CHUNK_BYTES] for at in range(0, len(body), CHUNK_BYTES + 1))

    def refuse(self, reason):
        body = (b"\2" + amf("_error") + b"\0" + struct.pack(">d", 1) + b"\5\3" + amf("description") + b"\2"
                + amf(f"[ authmod=adobe ] : {reason}") + b"\0\0\x09")
        chunks = b"\xc3".join(body[at:at + CHUNK_BYTES] for at in range(0, len(body), CHUNK_BYTES))
        self.wfile.write(b"\3\0\0\0" + len(body).to_bytes(3, "big") + b"\x14" + bytes(4) + chunks)

    def handle(self):
        query = re.search(rb"\?(authmod=[^\0]*)", self.read_connect())
        given = dict(urllib.parse.parse_qsl(query[1].decode().replace("+", "%2B"))) if query else {}
        user, password = self.server.login
        if "user" not in given:
            self.refuse("code=403 need auth")
        elif "response" not in given:
            self.refuse(f"?reason=needauth&user={given['user']}&salt=salt&opaque=opaque")
        elif given["response"] == digest(digest(user + "salt" + password) + "opaque" + given["challenge"]):
            self.server.accepted.set()
        else:
            self.refuse("?reason=authfailed")
