"""mvec snapshot."""
import subprocess
from pathlib import Path

import numpy as np
import pytest

import numbered
import scenes
from programs import BUILD, configured, ffmpeg, mvec, wait_for

CAMERA = "--realtime", "--loop"
needs_cairo = pytest.mark.skipif(not configured("CAIRO_LIBS"), reason="built without cairo")


def snapshot(*arguments, path="shot.png"):
    assert mvec("snapshot", *arguments, "-o", path).stderr == ""
    return numbered.decode(Path(path).read_bytes())


def colours_in(pixels, colours):
    return {colour for colour in colours if (np.abs(pixels - colour).max(axis=2) < 40).sum() > 20}


def test_it_writes_a_jpeg_or_a_png_or_says_why_not(daemon):
    daemon(*CAMERA, "yard=" + numbered.write(), "away=rtsp://127.0.0.1:1/")
    for path, start in ("a.JPG", b"\xff\xd8"), ("a.png", b"\x89PNG"):
        snapshot("yard", path=path)
        assert Path(path).read_bytes().startswith(start) and numbered.colour_error(Path(path).read_bytes()) < 8
    assert numbered.colour_error(subprocess.check_output([BUILD / "mvec", "snapshot", "yard", "-o", "-"])) < 8
    before = Path("a.png").read_bytes()
    assert "Connection refused" in mvec("snapshot", "away", "-o", "a.png", status=1).stderr
    assert "no stream named 'hall'" in mvec("snapshot", "hall", "-o", "a.png", status=1).stderr
    assert Path("a.png").read_bytes() == before
    assert "No such file" in mvec("snapshot", "yard", "-o", "none/a.jpg", status=1).stderr
    assert "FILE.jpg" in mvec("snapshot", "yard", "-o", "a.gif", status=2).stderr


@needs_cairo
def test_it_draws_only_what_is_asked_for(daemon):
    """The picture is grey, and all of it moves."""
    pan = scenes.write_y4m("pan.y4m", scenes.panning(192, 128, 256, 2, 0))
    server = daemon(*CAMERA, "--zone=gate=0.1,0.2 0.5,0.2 0.5,0.9", "--line=door=0.8,0 0.8,1", f"yard={pan}")
    server.wait_for_state("yard", "running")
    zone, line, arrow = (77, 217, 255), (115, 255, 115), (255, 235, 51)
    for flags, shown in [((), set()), (["--zones"], {zone, line}), (["--arrows"], {arrow})]:
        wait_for(lambda: colours_in(snapshot("yard", *flags), (zone, line, arrow)) == shown)
    wait_for(lambda: np.ptp(snapshot("yard", "--objects", path="shot.jpg"), axis=2).max() > 50)


@needs_cairo
def test_it_turns_and_stretches_the_picture_for_display(daemon):
    ffmpeg("-i", numbered.write(), "-c", "copy", "-bsf:v", "h264_metadata=sample_aspect_ratio=2/1", "-aspect", "10:3", "wide.mp4")
    daemon(*CAMERA, "wide=wide.mp4", "turned=" + numbered.turned("numbered.mp4"))
    assert snapshot("wide").shape == (192, 640, 3)
    turned = snapshot("turned", path="shot.jpg")
    assert turned.shape == (320, 192, 3) and np.abs(turned[32, -48] - numbered.RED).max() < 8
