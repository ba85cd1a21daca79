"""Writes the seeds that hold real video into a folder for each target, under the current directory."""
import itertools
import struct
from pathlib import Path

import footage
from odd_camera import NAMES, Packet, fragments, units

REPLIES = (b'RTSP/1.0 401 No\r\nCSeq: 1\r\nWWW-Authenticate: Basic realm="a", Digest realm="a\\"", nonce="b", '
           b'qop="auth-int,auth", algorithm=SHA-256-sess, opaque="c", stale=true\r\n'
           b'Session: 1;timeout=5\r\nContent-Length: 2\r\n\r\nab'
           b"OPTIONS * RTSP/1.0\nCSeq: 2\n\n")
REFRESH = {"h264": ("-x264-params", "intra-refresh=1:keyint=4:ref=1"),
           "hevc": ("-x265-params", "intra-refresh=1:keyint=4:bframes=0:ref=1:info=0:log-level=error")}
KEY, SKIPPED = 1, 2


def write(target, name, data):
    Path(target).mkdir(exist_ok=True)
    Path(target, name).write_bytes(data)


def write_bitstream(name, codec, extradata, packets):
    pieces = [extradata] + [bytes([flags]) + packet for flags, packet in packets]
    write("bitstream", name, bytes([codec == "hevc"]) + b"".join(struct.pack("<H", len(piece)) + piece for piece in pieces))


def joined(nal_units):
    return b"".join(b"\0\0\1" + unit for unit in nal_units)


for codec, name in NAMES.items():
    frames = footage.pan(codec, (32, 32), 2)[:5]
    numbers = itertools.count(65530)
    packets = [bytes(Packet(i, next(numbers), 3600 * i, unit == units(frame)[-1] and unit.endswith(piece[3:]), piece))
               for i, frame in enumerate(frames) for unit in units(frame) for piece in fragments(unit[:200], codec, 90)]
    description = f"a=control:*\nm=video 0 RTP/AVP 96 26\na=rtpmap:96 {name}/90000\na=fmtp:96 packetization-mode=1\na=control:a\n"
    # The camera's time, and then a packet that FFmpeg refuses.
    packets[3:3] = [struct.pack(">BBHIQIII", 0x80, 200, 6, 1, 0xe0000000 << 32, 0, 0, 0), packets[3][:12] + b"\x7e\1\0\0"]
    packets[5:] = [packet[:2] + struct.pack(">H", (int.from_bytes(packet[2:4], "big") + 1) % 65536) + packet[4:]
                   for packet in packets[5:]]
    traffic = b"\0" + REPLIES + b"".join(struct.pack(">cxH", b"$", len(packet)) + packet for packet in packets)
    write("camera", codec, description.encode() + traffic)
    write("camera", f"{codec}-as-jpeg", description.replace("rtpmap:96", "rtpmap:26").encode() + traffic)

    # Joined after the only keyframe, so that a refresh must be followed.
    first, *later = [units(frame) for frame in footage.pan(codec, (64, 32), options=REFRESH[codec])[:14]]
    sets = [unit for unit in first if (unit[0] & 31 in (7, 8) if codec == "h264" else unit[0] >> 1 in (32, 33, 34))]
    write_bitstream(f"{codec}-refresh", codec, joined(sets), [(0, joined(frame)) for frame in later])
    write_bitstream(f"{codec}-keyframes", codec, b"", zip([KEY, 0, KEY, SKIPPED, KEY], frames))
    if codec == "h264":
        record = b"\1" + sets[0][1:4] + b"\xff\xe1" + b"\1".join(struct.pack(">H", len(unit)) + unit for unit in sets)
        write_bitstream("h264-lengths", codec, record,
                        [(0, b"".join(struct.pack(">I", len(unit)) + unit for unit in frame)) for frame in later])

write_bitstream("h264-monochrome", "h264", b"", [(KEY, footage.pan("h264", (32, 32), options=("-pix_fmt", "gray"))[0])])

pictures = footage.pan("mjpeg", (16, 16))[:3]
write("jpeg", "snapshot", b"\xff" + pictures[0])
for name, parts in ("whole", pictures), ("unended", [picture[:-2] for picture in pictures]):
    write("jpeg", name, b"\7" + b"".join(b"--a\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(part), part) for part in parts))
