"""The mediamtx server on loopback, with the ffmpeg command as its camera."""
import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

import footage
from programs import SOURCE, wait_for
from servers import free_port

PROGRAM = shutil.which("mediamtx", path=SOURCE / "build-tools") or shutil.which("mediamtx")
LOGIN = dict(user="admin", password="hunter2")


def free_pair():
    while (port := free_port(socket.SOCK_DGRAM)) % 2:
        pass
    return port


class Mediamtx:
    """It serves /main, with sound before its video, and redirects /moved there."""

    def __init__(self, codec="h264", certificate=None, **settings):
        if not PROGRAM:
            pytest.skip("there is no mediamtx; scripts/fetch-tools gets it if micromamba is installed")
        self.port, secure_port = free_port(socket.SOCK_STREAM), free_port(socket.SOCK_STREAM)
        self.url, self.secure_url = f"rtsp://127.0.0.1:{self.port}/main", f"rtsps://localhost:{secure_port}/main"
        plain, secure = free_pair(), free_pair()
        config = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | dict(
            rtspAddress=f"127.0.0.1:{self.port}", rtspsAddress=f"127.0.0.1:{secure_port}", rtspTransports=["tcp", "udp"],
            rtpAddress=f"127.0.0.1:{plain}", rtcpAddress=f"127.0.0.1:{plain + 1}",
            srtpAddress=f"127.0.0.1:{secure}", srtcpAddress=f"127.0.0.1:{secure + 1}",
            authInternalUsers=[{"user": LOGIN["user"], "pass": LOGIN["password"],
                                "permissions": [dict(action="read"), dict(action="publish")]}],
            paths=dict(main={}, moved=dict(source="redirect", sourceRedirect=self.url)))
        if certificate:
            config |= dict(rtspEncryption="optional", rtspServerCert=certificate[0], rtspServerKey=certificate[1])
        Path("mediamtx.yml").write_text(json.dumps(config | settings))
        with open("mediamtx.log", "w") as log:
            self.processes = [subprocess.Popen([PROGRAM, "mediamtx.yml"], stdout=log)]
        self.wait_for_line("[RTSP] listener opened")
        Path("sent.mp4").write_bytes(footage.remux(footage.pan(codec), codec, "mp4", "-movflags", "frag_keyframe+empty_moov"))
        self.processes.append(subprocess.Popen(
            ["ffmpeg", "-v", "fatal", "-re", "-f", "lavfi", "-i", "sine=r=8000", "-re", "-stream_loop", "-1", "-i", "sent.mp4",
             "-map", "0", "-map", "1", "-c:a", "pcm_mulaw", "-c:v", "copy", "-f", "rtsp", "-rtsp_transport", "tcp",
             self.url.replace("//", "//{user}:{password}@".format(**LOGIN))], stdin=subprocess.DEVNULL))
        self.wait_for_line("is publishing")

    def log(self):
        return Path("mediamtx.log").read_text()

    def wait_for_line(self, text):
        wait_for(lambda: text in self.log() or any(process.poll() is not None for process in self.processes))
        if text not in self.log():
            self.close()
            pytest.fail(self.log())

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
