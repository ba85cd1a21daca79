"""Real RTSP and HTTP servers on loopback."""
import http.server
import importlib.util
import itertools
import pickle
import socket
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import footage
from programs import ffmpeg


def certificate(name, host="localhost"):
    """The files of a self-signed certificate, and of its key."""
    files = str(Path(f"{name}.pem").resolve()), str(Path(f"{name}.key").resolve())
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                    "-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}", "-out", files[0], "-keyout", files[1]],
                   check=True, capture_output=True)
    return files


class RtspCamera:
    def __init__(self, frames=None, codec="h264", rate=25, audio=False, login=None, digest=False, certificate=None,
                 shared=False, launcher=(), session_timeout=None):
        if not importlib.util.find_spec("gi"):
            pytest.skip("there is no GStreamer for Python")
        settings = dict(frames=frames or footage.pan(codec), codec=codec, rate=rate, audio=audio, login=login, digest=digest,
                        certificate=certificate, shared=shared, session_timeout=session_timeout)
        self.process = subprocess.Popen([*launcher, sys.executable, Path(__file__).with_name("rtsp_server.py")],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        pickle.dump(settings, self.process.stdin)
        self.process.stdin.flush()
        self.port = int(self.process.stdout.readline())
        self.url = f"rtsps://localhost:{self.port}/main" if certificate else f"rtsp://127.0.0.1:{self.port}/main"

    def close(self):
        self.process.communicate()


def paced(chunks, rate=25):
    for chunk in itertools.cycle(chunks):
        yield chunk
        time.sleep(1 / rate)


def mjpeg(part=b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %(size)d\r\n\r\n%(jpeg)s\r\n",
          kind="multipart/x-mixed-replace; boundary=frame"):
    parts = [part % {b"size": len(jpeg), b"jpeg": jpeg} for jpeg in footage.pan("mjpeg")]
    return lambda request: (200, {"Content-Type": kind}, paced(parts))


def document(content):
    return lambda request: (200, {"Content-Length": len(content)}, [content])


class HttpCamera(http.server.ThreadingHTTPServer):
    """`pages` maps a path to a function from the request to a status, headers, and the pieces of a body."""

    def __init__(self, pages, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.port = pages, [], self.server_address[1]
        self.url = f"https://localhost:{self.port}" if certificate else f"http://127.0.0.1:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], OSError):  # clients hang up
            super().handle_error(request, address)

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], lambda request: (404, {}, []))(self)
        self.send_response(status)
        for name, value in headers.items() if isinstance(headers, dict) else headers:
            self.send_header(name, value)
        self.end_headers()
        for piece in body:
            self.wfile.write(piece)

    def log_message(self, *arguments):
        pass


def free_port(kind):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Sender:
    """The ffmpeg command, playing the pan at its own pace to `url`, in which {port} stands for a free port."""

    def __init__(self, url, container, *options):
        self.port = free_port(socket.SOCK_STREAM if url.startswith(("rtmp", "tcp")) else socket.SOCK_DGRAM)
        clip = Path(f"sent-{self.port}.mp4")
        clip.write_bytes(footage.remux(footage.pan(), "h264", "mp4", "-movflags", "frag_keyframe+empty_moov"))
        self.process = subprocess.Popen(["ffmpeg", "-v", "fatal", "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy",
                                         *options, "-f", container, url.format(port=self.port)], stdin=subprocess.DEVNULL)

    def close(self):
        self.process.kill()
        self.process.wait()


def hls(segments_at=""):
    """The pages of a live playlist, /live.m3u8, which gains a segment each time that it is read."""
    frames, pages, readings = footage.pan() * 2, {}, itertools.count(2)
    Path("hls").mkdir(exist_ok=True)
    ffmpeg("-r", "25", "-f", "h264", "-i", "-", "-c", "copy", "-bsf:v", "setts=ts=N/25/TB", "-hls_time", "0.3", "hls/.m3u8",
           input=b"".join(frames))
    for segment in Path("hls").glob("*.ts"):
        pages["/" + segment.name] = document(segment.read_bytes())
    count = len(pages)

    def playlist(request):
        listed = "".join(f"#EXTINF:0.32,\n{segments_at}/{i}.ts\n" for i in range(min(next(readings), count)))
        return document(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{listed}".encode())(request)

    return pages | {"/live.m3u8": playlist}
