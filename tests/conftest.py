"""Fixtures for the tests that run the real programs."""
import contextlib
import os

import pytest

import programs
import scenes

pytest.register_assert_rewrite("footage")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests that are marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--all"):
        pytest.skip("it is slow; scripts/test --all runs it")


@pytest.fixture
def quick_timers(monkeypatch):
    """The programs' fixed waits, such as that for a client's hello, take a fifth of their time."""
    monkeypatch.setenv("MVEC_TIMER_SCALE", "0.2")


@pytest.fixture(autouse=True)
def private_directory(tmp_path, monkeypatch):
    """Each test has its own directory and socket, so none can reach a daemon that it did not start."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MVEC_SOCKET", "mvecd.sock")


@pytest.fixture
def keep():
    """Passes a server through, and closes it when the test is over."""
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(contextlib.closing(server))


@pytest.fixture
def daemon():
    """Starts daemons. Each must stop cleanly when the test is over."""
    started = []

    def start(*arguments, **options):
        started.append(programs.Daemon(*arguments, **options))
        started[-1].wait_until_listening()
        return started[-1]

    yield start
    for each in started:
        if each.process.returncode is None:
            each.stop()


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda" and programs.why_no_gpu():
        (pytest.fail if os.environ.get("MVEC_REQUIRE_GPU") else pytest.skip)(programs.why_no_gpu())
    return request.param


@pytest.fixture
def clip():
    """Twelve frames of 96x64 whose true vector is (3, -2)."""
    return scenes.write_y4m("clip.y4m", scenes.panning(96, 64, 12, 3, -2))


@pytest.fixture(scope="session")
def long_clip(tmp_path_factory):
    """With programs.BULKY, its fields are far more than a socket and a subscription hold."""
    return scenes.write_y4m(tmp_path_factory.mktemp("long") / "long.y4m", scenes.panning(176, 144, 200, 1, 0), rate=200)
