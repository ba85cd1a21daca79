"""Stands between the daemon and a camera, and does what networks and cameras do."""
import contextlib
import socket
import struct
import threading
import time


class Relay:
    """Nothing listens on its port until it is plugged in, or its power is cut.

    `on_rtp` gets the number of the frame and each packet of interleaved RTP, and returns the packet to send, or None.
    `on_rtcp` gets only the packet."""

    def __init__(self, camera=None, on_rtp=None, on_rtcp=None):
        self.listener = socket.socket()
        self.listener.bind(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.url = f"rtsp://127.0.0.1:{self.port}/main"
        self.on_rtp, self.on_rtcp = on_rtp, on_rtcp or (lambda packet: packet)
        self.attempts, self.sockets, self.camera, self.accepting = [], [], None, None
        self.power_cuts = 0
        if camera:
            self.plug_in(camera)

    def plug_in(self, camera):
        self.camera = camera
        if not self.accepting:
            self.listener.listen(512)
            self.accepting = threading.Thread(target=self.accept, daemon=True)
            self.accepting.start()

    def cut_power(self):
        """Connections fall silent without closing, and new ones get no answer."""
        self.power_cuts += 1
        self.plug_in(None)

    def hang_up(self):
        while self.sockets:
            with contextlib.suppress(OSError), self.sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        if self.accepting:
            self.listener.shutdown(socket.SHUT_RDWR)
            self.accepting.join()
        self.listener.close()
        self.hang_up()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                self.sockets.append(near)
                self.attempts.append(time.monotonic())
                if camera := self.camera:
                    self.connect(near, socket.create_connection(("127.0.0.1", camera.port)))

    def connect(self, near, far):
        self.sockets.append(far)
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for pieces, to in (chunks(near), far), (self.edited(far) if self.on_rtp else chunks(far), near):
            threading.Thread(target=self.forward, args=(pieces, to, self.power_cuts), daemon=True).start()

    def forward(self, pieces, to, power_cuts):
        with contextlib.suppress(OSError, struct.error):
            for piece in pieces:
                if power_cuts == self.power_cuts:
                    to.sendall(piece)
            if power_cuts == self.power_cuts:
                to.shutdown(socket.SHUT_WR)

    def edited(self, camera):
        frame = 0
        with camera.makefile("rb") as reader:
            while first := reader.read(1):
                if first != b"$":
                    yield read_reply(first, reader)
                    continue
                channel, size = struct.unpack(">BH", reader.read(3))
                packet = reader.read(size)
                edited = self.on_rtcp(packet) if channel % 2 else self.on_rtp(frame, packet)
                frame += channel % 2 == 0 and ends_frame(packet)
                if edited:
                    yield struct.pack(">cBH", b"$", channel, len(edited)) + edited


def ends_frame(packet):
    return packet[1] >= 0x80


def chunks(source):
    while chunk := source.recv(65536):
        yield chunk


def read_reply(reply, reader):
    size = 0
    while (line := reader.readline()).strip():
        reply += line
        if line.lower().startswith(b"content-length:"):
            size = int(line.partition(b":")[2])
    return reply + line + reader.read(size)
