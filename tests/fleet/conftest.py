import pytest

import scenes
from fleets import NEWEST_SERVER, Fleet


@pytest.fixture
def fleet(keep):
    """On one server."""
    return keep(Fleet())


@pytest.fixture
def cluster(keep):
    return keep(Fleet(3))


@pytest.fixture(params=["nats-server", NEWEST_SERVER])
def release(request):
    """Each server's program in turn, for what they do differently."""
    return request.param


@pytest.fixture
def camera():
    """The operands of a tiny one that never ends."""
    return scenes.write_y4m("tiny.y4m", scenes.panning(48, 32, 10, 1, 0), rate=10), "realtime=yes", "loop=yes"


@pytest.fixture
def restless_camera():
    """One with motion that never ends."""
    frames = scenes.panning(192, 128, 128, 2, 0)
    return scenes.write_y4m("restless.y4m", frames), "realtime=yes", "loop=yes", "quiet_time=3600"


@pytest.fixture
def busy_camera():
    """One whose motion starts and ends again and again."""
    pan = scenes.panning(192, 128, 128, 2, 0)
    clip = scenes.write_y4m("fits.y4m", [frame for i in range(0, 128, 16) for frame in [pan[i - 1]] * 10 + pan[i:i + 16]])
    return clip, "realtime=yes", "loop=yes", "quiet_time=0.1", "min_duration=0.1"
