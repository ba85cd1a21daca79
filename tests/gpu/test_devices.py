"""Several GPUs, a full one and a dead one, all played by tests/support/mock_driver.c."""
import ctypes.util
import os
from pathlib import Path

import numpy as np
import pytest

import footage
import scenes
from programs import PATIENCE, mock_gpus, mvec
from protocol_client import Client

CAMERA = "realtime=yes", "loop=yes"


@pytest.fixture
def server(daemon):
    return daemon("--backend", "cuda", env=mock_gpus())


def test_streams_are_spread_or_pinned(server, clip):
    for name, options in {"a": ["gpu=1"], "b": ["gpu=1"], "c": [], "d": [], "e": [], "f": []}.items():
        mvec("add", name, clip, *CAMERA, *options)
        Client().subscribe(name).take(2)
    assert [stream["gpu"] for stream in server.status()["streams"]] == [1, 1, 0, 0, 0, 1]
    mvec("add", "g", clip, "gpu=2")
    assert server.wait_for_state("g", "failed")["error"] == "there is no usable GPU 2; they are counted from 0"


def test_decoding_yields_to_the_daemon(server, clip):
    mvec("add", "yard", clip, *CAMERA)
    Client().subscribe("yard").take(1)
    [worker] = server.workers()
    wanted = min(19, os.getpriority(os.PRIO_PROCESS, server.process.pid) + 10)
    assert {os.getpriority(os.PRIO_PROCESS, int(thread)) for thread in os.listdir(f"/proc/{worker}/task")} == {wanted}


def test_running_out_of_memory_fails_only_the_newcomer(server, clip):
    mvec("add", "old", clip, "gpu=0", *CAMERA)
    client = Client().subscribe("old", delivery="lossless")
    large = scenes.write_y4m("large.y4m", [np.zeros((1440, 2560))] * 2, rate=1000)
    client.take(10)
    mvec("add", "new", large, "gpu=0", "distance=120", *CAMERA)
    assert "cannot allocate" in server.wait_for_state("new", "failed")["error"]
    latest = server.stream("old")["frames"]
    assert client.take_until(lambda field: field["frame"] > latest)[-1]["dropped"] == 0
    mvec("add", "modest", large, "gpu=0", *CAMERA)
    Client().subscribe("modest").take(2)


@pytest.mark.parametrize("death", ["dead", "terminated"])
def test_a_dead_context_ends_the_daemon(server, clip, death):
    mvec("add", "yard", clip, *CAMERA)
    Client().subscribe("yard").take(1)
    Path(death).touch()
    assert server.process.wait(PATIENCE) == 1 and not Path("mvecd.sock").exists()
    assert "the GPU's context is dead" in server.log().splitlines()[-1]


def test_without_nvdec_software_decodes_and_status_says_why(server):
    Path("clip.h264").write_bytes(b"".join(footage.pan()))
    mvec("add", "yard", "clip.h264")
    assert len(mvec("watch").stdout.splitlines()) >= footage.COUNT - 1
    # The mock is not enough of a driver for FFmpeg, where the machine has the real one's library.
    reason = "this FFmpeg " if ctypes.util.find_library("nvcuvid") else "the NVIDIA driver's libnvcuvid.so.1 is missing"
    assert server.stream("yard")["decoder"] == "software" and f"in software, as {reason}" in mvec("status").stdout
    mvec("add", "gate", "clip.h264", "decoder=nvdec")
    assert server.wait_for_state("gate", "failed")["error"].startswith(f"decoder = nvdec, but {reason}")
