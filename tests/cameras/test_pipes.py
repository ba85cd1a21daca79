"""A named pipe whose writer comes and goes."""
import os
from pathlib import Path

import pytest

import scenes
from programs import mvec, wait_for


def clip(step):
    return scenes.y4m(scenes.panning(64, 48, 5, step, 0))


@pytest.mark.parametrize("ending", ["cleanly", "in mid-frame", "and makes the pipe anew"])
def test_a_pipe_is_read_again_when_its_writer_has_ended(site, ending):
    os.mkfifo("pipe")
    client = site.add("pipe")
    for step in 1, 2, 3:
        Path("pipe").write_bytes(clip(step) + b"FRAME\nabc" * (ending == "in mid-frame"))
        assert [sorted(field["dx"])[6] for field in client.take(4)] == [step] * 4
        assert ("truncated" if ending == "in mid-frame" else "its writer has closed the pipe") in site.trouble()
        if ending == "and makes the pipe anew":
            os.mkfifo("new")
            os.rename("new", "pipe")
    assert site.camera()["reconnections"] == 2


def test_a_pipe_ends_without_reconnect_or_a_name(daemon):
    os.mkfifo("pipe")
    reader, writer = os.pipe()
    server = daemon(f"unnamed=/dev/fd/{reader}", pass_fds=[reader])
    mvec("add", "named", "pipe", "reconnect=no")
    os.write(writer, clip(1))
    os.close(writer)
    Path("pipe").write_bytes(clip(1))
    assert len(mvec("watch", "--json").stdout.splitlines()) == 8
    wait_for(lambda: {stream["state"] for stream in server.status()["streams"]} == {"ended"})
