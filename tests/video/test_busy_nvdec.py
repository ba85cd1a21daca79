"""A camera that finds NVDEC busy as it starts."""
import pytest

from programs import BUILD, run
from servers import RtspCamera


def test_it_waits_once_and_then_starts_in_software(keep):
    if not (BUILD / "tests/video/busy_broker").exists():
        pytest.skip("built without cmocka")
    done = run("tests/video/busy_broker", keep(RtspCamera()).url)
    assert done.stdout == "1\n", done.stderr
