import os
import resource
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from programs import BUILD, BULKY, PATIENCE, configured, ffmpeg, mvec, run, skip_if_emulated, wait_for
from protocol_client import Client
from servers import free_port


def test_sigterm_tells_clients_and_leaves_nothing_behind(daemon, long_clip):
    server = daemon(*BULKY, f"file={long_clip}")
    mvec("add", "cam", long_clip, "realtime=yes", "loop=yes")
    stalled, idle = Client().subscribe(), Client()
    with subprocess.Popen([BUILD / "mvec", "watch", "cam"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        watcher.stdout.readline()
        server.stop()
        assert b"the daemon is stopping" in watcher.communicate()[1] and watcher.returncode == 1
    assert idle.receive()["code"] == "shutdown"
    assert not list(Path().glob("mvecd.sock*"))
    stalled.close()


def test_a_second_daemon_is_refused(daemon):
    first = daemon()
    second = run("mvecd")
    assert second.returncode == 1 and "mvecd.sock: another daemon" in second.stderr
    assert first.status()["streams"] == []


def test_a_stale_socket_is_replaced(daemon):
    first = daemon()
    first.process.kill()
    first.process.wait()
    assert Path("mvecd.sock").is_socket()
    assert daemon().status()["streams"] == []
    assert stat.S_IMODE(os.stat("mvecd.sock").st_mode) == 0o660


def test_what_is_not_its_own_is_left_alone():
    Path("notes").write_text("keep")
    assert "not a socket" in run("mvecd", "--socket", "notes").stderr and Path("notes").read_text() == "keep"
    with socket.create_server("foreign", family=socket.AF_UNIX):
        assert "listening there" in run("mvecd", "--socket", "foreign").stderr and Path("foreign").is_socket()


def test_an_unusable_path_is_named():
    assert "at most 107 bytes" in run("mvecd", "--socket", "s" * 108).stderr
    assert "no/such.sock: cannot create the socket: No such file" in run("mvecd", "--socket", "no/such.sock").stderr


def test_a_users_daemon_and_clients_meet_in_the_runtime_directory(daemon, monkeypatch):
    with tempfile.TemporaryDirectory() as runtime:
        monkeypatch.delenv("MVEC_SOCKET")
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        server = daemon()
        assert Path(runtime, "mvecd.sock").is_socket() and server.status()["streams"] == []
        server.stop()


def test_without_a_gpu_auto_says_why_and_cuda_refuses(daemon, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    refused = run("mvecd", "--backend", "cuda")
    assert refused.returncode == 1 and "not available" in refused.stderr and not Path("mvecd.sock").exists()
    server = daemon()
    assert server.status()["backend"] == "cpu" and server.status()["fallback"] in server.log()


def test_it_runs_and_stops_with_its_standard_descriptors_closed(clip):
    process = subprocess.Popen(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", BUILD / "mvecd", f"yard={clip}"])
    try:
        assert len(wait_for(lambda: run("mvec", "watch").stdout).splitlines()) == 11
    finally:
        process.terminate()
    assert process.wait(PATIENCE) == 0


@pytest.mark.slow
def test_short_memory_is_named_and_it_still_stops_cleanly(daemon):
    if configured("SANITIZE"):
        pytest.skip("a sanitizer cannot work under a limit on memory")
    skip_if_emulated("the limit on memory would be the emulator's")
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=3840x2160:d=0.4", "-preset", "superfast", "-pix_fmt", "yuv420p", "big.mp4")
    metrics = [f"--metrics={free_port(socket.SOCK_STREAM)}"] if configured("MICROHTTPD_LIBS") else []
    causes = set()
    for spare_mib in range(40, 300, 20):
        server = daemon("--backend=cpu", *metrics)
        limit = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[0]) * resource.getpagesize() + (spare_mib << 20)
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (limit, limit))
        mvec("add", "yard", "big.mp4")
        causes.add(run("mvec", "watch").stderr)
        server.stop()
    assert any(causes) and all("memory" in cause for cause in causes if cause)
