import contextlib
import http.server
import os
import pty
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import BUILD, estimate, motion, mvec, run


def test_a_record_has_the_documented_keys_and_values(clip, backend):
    found = estimate("--backend", backend, "--method", "full", clip)
    assert [record["frame"] for record in found] == list(range(1, 12))
    record = found[2]
    dx, dy, sad = (record.pop(key) for key in ("dx", "dy", "sad"))
    assert record["time"] <= record.pop("decoded_time") < time.time()
    assert abs(record.pop("time") - time.time()) < 600 and record.pop("epoch") > 0
    assert record == {"stream": clip, "frame": 3, "ref": 2, "pts": 0.12, "ref_pts": 0.08, "dropped": 0, "width": 96,
                      "height": 64, "rotation": 0, "block": 16, "cols": 6, "rows": 4, "capture_time": None, "suspect": False,
                      "cut": False, "camera": pytest.approx({"dx": 3, "dy": -2, "scale": 1, "angle": 0}, abs=0.02)}
    assert len(dx) == len(dy) == len(sad) == 24
    assert (dx[8], dy[8], sad[8]) == (3, -2, 0)


@pytest.mark.parametrize("width, height", [(1, 1), (1, 40), (161, 121), (32768, 40),
                                           pytest.param(7680, 4320, marks=pytest.mark.slow),
                                           pytest.param(4320, 7680, marks=pytest.mark.slow)])
@pytest.mark.parametrize("method", [("--method", "full", "--range", "1"), ()], ids=["full", "pyramid"])
def test_any_size_works(width, height, method, backend):
    frames = [np.full((height, width), level, np.uint8) for level in (10, 13)]
    [record] = estimate("--backend", backend, *method, "-", input=scenes.y4m(frames))
    assert (record["cols"], record["rows"]) == (-(-width // 16), -(-height // 16))
    assert sum(record["sad"]) == 3 * width * height and not any(record["dx"] + record["dy"])


def test_standard_input_gives_what_the_file_gives(clip):
    assert motion(estimate("-", input=Path(clip).read_bytes())) == motion(estimate(clip))


def test_a_url_gives_what_the_file_gives(clip):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        found = estimate(f"http://me:hunter2@{host}/clip.y4m")
        missing = mvec("estimate", f"http://me:hunter2@{host}/none.y4m?key=hunter2", status=1).stderr
        server.shutdown()
    assert motion(found) == motion(estimate(clip))
    assert found[0]["stream"] == f"http://me:***@{host}/clip.y4m"
    assert "404" in missing and host in missing and "hunter2" not in missing


@pytest.mark.parametrize("name, shown", [(b"12:30 %d.y4m", "12:30 %d.y4m"), (b'a"\n\xff.y4m', 'a"??.y4m')])
def test_a_files_name_is_only_a_name(clip, name, shown):
    os.rename(clip, name)
    assert estimate(name)[0]["stream"] == shown


def test_a_loop_keeps_frame_and_pts_rising(clip):
    found = estimate("--loop", "--count", "30", clip)
    assert [(record["frame"], record["pts"]) for record in found] == [(i, pytest.approx(i / 25)) for i in range(1, 31)]


def test_people_get_a_line_a_frame_and_arrows_the_way_things_move():
    video = scenes.write_y4m("right.y4m", scenes.panning(96, 64, 3, -4, 0))
    lines = mvec("estimate", video).stdout.splitlines()
    assert len(lines) == 2 and "frame 1" in lines[0] and "100% of blocks move" in lines[0]
    assert mvec("estimate", "--arrows", video).stdout.count("→") >= 40


def test_progress_shows_on_a_terminal_only(clip):
    assert mvec("estimate", clip).stderr == ""
    ours, theirs = pty.openpty()
    assert os.waitpid(os.posix_spawn(BUILD / "mvec", ["mvec", "estimate", clip], os.environ, file_actions=[
        (os.POSIX_SPAWN_DUP2, theirs, 2), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]), 0)[1] == 0
    os.close(theirs)
    shown = ""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):  # A terminal ends with EIO.
        while text := terminal.read(10000):
            shown += text.decode()
    assert "fps" in shown and "12 frames in" in shown and "backend" in shown


def test_a_full_disk_is_a_failure(clip):
    with open("/dev/full", "wb") as full:
        assert "No space left" in mvec("estimate", clip, stdout=full, status=1).stderr


def test_cuda_without_a_gpu_is_an_error(clip, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "cuda backend is not available" in mvec("estimate", "--backend", "cuda", clip, status=1).stderr
    assert len(estimate(clip)) == 11


def test_an_old_driver_gets_its_own_message(clip, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "tests/old-driver"), prepend=":")
    error = run("mvec", "estimate", "--backend", "cuda", clip).stderr
    if "built without CUDA" in error or not (BUILD / "tests/old-driver").exists():
        pytest.skip("built without CUDA or cmocka")
    assert "driver is too old: it supports CUDA 11.4" in error
