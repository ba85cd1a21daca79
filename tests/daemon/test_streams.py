import os
import socket
import subprocess
from pathlib import Path

import pytest

import scenes
from programs import BULKY, estimate, motion, mvec, records, wait_for
from protocol_client import Client, fields


def watch(*arguments, **options):
    return records(mvec("watch", "--json", *arguments, **options).stdout)


@pytest.mark.parametrize("block", ["8", "16"])
def test_streams_of_several_sizes_equal_the_scalar_backend(daemon, backend, block):
    search = ("--method", "full", "--block", block, "--range", "4")
    sizes = {"qcif": (176, 144), "odd": (161, 121), "dot": (1, 1), "cif": (352, 288)}
    videos = {name: scenes.write_y4m(f"{name}.y4m", scenes.panning(*size, 6, 2, 1)) for name, size in sizes.items()}
    server = daemon("--backend", backend, *search, *(f"{name}={video}" for name, video in videos.items()))
    found = watch()
    assert server.status()["backend"] == backend
    for name, video in videos.items():
        assert motion(r for r in found if r["stream"] == name) == motion(estimate("--backend", "scalar", *search, video))


def test_a_file_waits_for_a_lossless_subscriber(daemon, clip):
    server = daemon(f"a={clip}", f"b={clip}")
    onlooker = Client().subscribe("a", delivery="latest")
    assert server.wait_for_state("a", "waiting")["frames"] == 0
    assert [(record["stream"], record["frame"]) for record in watch("a")] == [("a", i) for i in range(1, 12)]
    assert fields(onlooker.until("end"))[-1]["frame"] == 11
    assert (server.stream("a")["state"], server.stream("a")["frames"]) == ("ended", 12)
    assert server.wait_for_state("b", "waiting")["frames"] == 0
    assert watch("a") == []


def test_a_file_waits_again_when_nobody_is_left(daemon, long_clip):
    server = daemon(*BULKY, f"a={long_clip}")
    assert len(watch("--count", "2")) == 2
    server.wait_for_state("a", "waiting")
    assert watch()[-1]["frame"] == 199


def test_bad_inputs_fail_alone(daemon, clip):
    Path("cut.y4m").write_bytes(Path(clip).read_bytes()[:-100])
    server = daemon("gone=gone.mp4", "cut=cut.y4m", f"good={clip}")
    assert "No such file" in server.wait_for_state("gone", "failed")["error"]
    done = mvec("watch", "--json", status=1)
    assert sorted(record["stream"] for record in records(done.stdout)) == ["cut"] * 10 + ["good"] * 11
    assert "gone: No such file" in done.stderr and "cut: truncated" in done.stderr
    assert "gone: gone.mp4: No such file" in server.log()
    assert "No such file" in mvec("status").stdout


def test_add_list_and_remove(daemon, clip):
    server = daemon("--block", "8")
    os.mkdir("elsewhere")
    mvec("add", "--socket", "../mvecd.sock", 'Küche "1"', "../clip.y4m", "RANGE=5", cwd="elsewhere")
    first = watch('Küche "1"')[0]
    assert first["block"] == 8 and server.stream('Küche "1"')["options"]["range"] == 5
    assert "already" in mvec("add", 'Küche "1"', clip, status=1).stderr
    mvec("remove", 'Küche "1"')
    assert server.status()["streams"] == []
    assert "no stream named" in mvec("remove", 'Küche "1"', status=1).stderr
    assert "no stream named" in mvec("watch", "other", status=1).stderr
    mvec("add", 'Küche "1"', clip)
    assert watch()[0]["epoch"] > first["epoch"]


@pytest.mark.parametrize("words, cause", [
    (["a", "v.mp4", "blok=8"], "unknown option 'blok'"),
    (["a", "v.mp4", "block=9"], "4|8|16|32"),
    (["a", "v.mp4", "block"], "KEY=VALUE"),
    (["a\nb", "v.mp4"], "a stream's name is"),
    (["x" * 129, "v.mp4"], "a stream's name is"),
    (["rtsp://me:hunter2@192.0.2.7/", "a"], "a stream's name is"),
    (["a", "-"], "standard input"),
])
def test_a_wrong_add_changes_nothing(daemon, words, cause):
    server = daemon()
    error = mvec("add", *words, status=2).stderr
    assert cause in error and "hunter2" not in error and server.status()["streams"] == []


def test_a_file_as_a_camera_runs_unwatched_and_at_its_own_pace(daemon, clip):
    server = daemon()
    mvec("add", "cam", clip, "realtime=yes", "loop=yes")
    wait_for(lambda: server.stream("cam")["frames"] > 12)
    client = Client().subscribe("cam")
    stream = server.stream("cam")
    mvec("remove", "cam")
    assert client.until("end")[-1]["state"] == "removed"
    mvec("add", "cam", clip, "realtime=yes", "loop=yes")
    last = watch("--count", "15")[-1]
    assert stream["live"] and last["time"] - last["epoch"] / 1e6 >= last["frame"] / 25 - 0.001


def test_standard_input_is_a_stream(daemon, clip):
    with open(clip, "rb") as video:
        daemon("in=-", stdin=video)
    assert motion(watch()) == motion(estimate(clip))


def test_silent_inputs_can_be_removed_and_do_not_delay_a_stop(daemon):
    os.mkfifo("fifo")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/a"
        server = daemon("in=-", "fifo=fifo", f"one={url}", f"two={url}", stdin=subprocess.PIPE)
        with silent.accept()[0], silent.accept()[0]:
            assert server.stream("one")["state"] == "connecting"
            assert "hunter2" not in mvec("status", "--json").stdout
            mvec("remove", "one")
            server.stop()
    assert "error" not in server.log() and "hunter2" not in server.log()
