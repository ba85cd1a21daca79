"""Each limit is what the handshake says, and is refused past that."""
import contextlib
import resource
from pathlib import Path

import pytest

from programs import run
from protocol_client import Client


@pytest.fixture(autouse=True)
def descriptors():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 2048:
        pytest.skip("the limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def test_clients(daemon):
    daemon()
    first = Client()
    with contextlib.ExitStack() as crowd:
        for _ in range(first.welcome["limits"]["clients"] - 1):
            crowd.enter_context(contextlib.closing(Client()))
        assert Client(greet=False).read()["code"] == "limit_reached"
        assert first.request("status")["result"]["streams"] == []


@pytest.mark.slow
def test_streams(daemon):
    def sections(count):
        return "".join(f"[stream s{i}]\nurl = missing.mp4\n" for i in range(count))

    Path("mvecd.ini").write_text(sections(4097))
    assert run("mvecd", "--check", "--config", "mvecd.ini").stderr == "mvecd.ini:8193: there can be at most 4096 streams\n"
    Path("mvecd.ini").write_text(sections(4096))
    daemon("--config", "mvecd.ini", "--backend", "cpu").may_stop_early = True  # a busy machine is slow to end so many threads
    client = Client()
    assert client.welcome["limits"]["streams"] == 4096
    assert client.request("add", name="more", url="missing.mp4")["error"]["code"] == "limit_reached"
    client.request("remove", name="s0")
    assert client.request("add", name="more", url="missing.mp4")["result"] == {}
    assert "that makes more than 4096" in client.request("reload")["error"]["message"]
