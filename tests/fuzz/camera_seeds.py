"""Writes the seeds for tests/fuzz/camera.c into the current directory."""
import itertools
import struct
from pathlib import Path

import footage
from odd_camera import NAMES, Packet, fragments, units

REPLIES = (b'RTSP/1.0 401 No\r\nCSeq: 1\r\nWWW-Authenticate: Basic realm="a", Digest realm="a\\"", nonce="b", '
           b'qop="auth-int,auth", algorithm=SHA-256-sess, opaque="c", stale=true\r\n'
           b'Session: 1;timeout=5\r\nContent-Length: 2\r\n\r\nab'
           b"OPTIONS * RTSP/1.0\nCSeq: 2\n\n")

for codec, name in NAMES.items():
    frames = footage.pan(codec, (32, 32), 2)[:5]
    numbers = itertools.count(65530)
    packets = [bytes(Packet(i, next(numbers), 3600 * i, unit == units(frame)[-1] and unit.endswith(piece[3:]), piece))
               for i, frame in enumerate(frames) for unit in units(frame) for piece in fragments(unit[:200], codec, 90)]
    description = f"a=control:*\nm=video 0 RTP/AVP 96 26\na=rtpmap:96 {name}/90000\na=fmtp:96 packetization-mode=1\na=control:a\n"
    Path(codec).write_bytes(b"R" + description.encode() + b"\0" + REPLIES
                            + b"".join(struct.pack(">cxH", b"$", len(packet)) + packet for packet in packets))
Path("prefix").write_bytes(b"\1\0\0\1\x67abc\0\0\1\6\6\1\x14\x80\0\0\1\x41\x9a\0")
Path("jpeg").write_bytes(b"J" + b"--a\r\nContent-Length: 12\r\n\r\n\xff\xd8\xff\xda\0\4abcdef\r\n" * 3 + b"\xff\xd9")
