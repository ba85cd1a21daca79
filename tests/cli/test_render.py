import json
import os
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import figures
import footage
import scenes
import yard
from programs import BUILD, PATIENCE, configured, estimate, ffmpeg, mvec, wait_for
from terminal import Terminal


@pytest.fixture(autouse=True)
def built():
    if not configured("CAIRO_LIBS"):
        pytest.skip("built without cairo")


def frames_of(path):
    facts = json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", path]))["streams"][0]
    pixels = ffmpeg("-i", path, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(pixels, np.uint8).reshape(-1, facts["height"], facts["width"], 3).astype(int)


def is_yellow(picture):
    return np.minimum(picture[..., 0], picture[..., 1]) - picture[..., 2] > 80


@pytest.mark.parametrize("way", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_an_arrows_head_is_on_the_side_that_things_move_to(way):
    clip = scenes.write_y4m("clip.y4m", scenes.panning(160, 160, 2, -6 * way[0], -6 * way[1]))
    mvec("render", "--block", "32", clip, "-o", "out.png")
    y, x = np.nonzero(is_yellow(frames_of("out.png")[0, 64:96, 64:96]))
    along, across = (x - 15.5) * way[0] + (y - 15.5) * way[1], (x - 15.5) * way[1] + (y - 15.5) * way[0]
    assert np.ptp(along) > 18 and len(barbs := along[abs(across) > 2.5]) > 4 and barbs.min() > 0


def test_the_wheel_colours_what_moves_and_leaves_the_rest():
    clip = scenes.write_y4m("clip.y4m", list(yard.crossing(scenes.texture(320, 240), (64, 64), (0.2, 0.2), (4, 0), 0, 9, 3)))
    mvec("render", "--style", "wheel", "--frame", "2", clip, "-o", "out.PNG")
    picture = frames_of("out.PNG")[0]
    assert picture[80, 100, 0] - picture[80, 100, 1:].max() > 100 and np.ptp(picture[150:200, :250], axis=-1).max() == 0


@pytest.mark.parametrize("name", ["out.mp4", "a:b.mkv", "out.webm"])
def test_a_video_keeps_its_frames_and_colours_and_shows_a_zones_event(name):
    grey = yard.film("grey.mp4", yard.crossing(scenes.texture(320, 240), (48, 48), (0.2, 0.4), (3, 0), 5, 30, 30))
    ffmpeg("-i", grey, "-vf", "drawbox=270:190:40:40:0x20c040:fill", "-qp", "10", "clip.mp4")
    done = mvec("render", "--zone", "gate=0.1,0.25 0.8,0.25 0.8,0.75 0.1,0.75", "clip.mp4", "-o", name)
    frames = frames_of(f"file:{name}")
    assert done.stdout + done.stderr == "" and frames.shape == (30, 240, 320, 3)
    assert abs(frames[:, 210, 290] - [0x20, 0xc0, 0x40]).max() < 12
    redness = frames[:, 178:182, 100:200].mean((1, 2)) @ [1, 0, -1]
    assert (redness[:12] < -15).all() and (redness[15:] > 15).all()
    assert not is_yellow(frames[:5]).any() and is_yellow(frames[10]).any()


def mark_as_turned(name):
    """Sets the display matrix of an MP4's track to a quarter turn. Each release of ffmpeg has another option for that."""
    data = bytearray(Path(name).read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, 0, -1 << 16, 0, 1 << 16, 0)
    Path(name).write_bytes(data)


def test_odd_turned_and_changing_pictures():
    mvec("render", scenes.write_y4m("odd.y4m", scenes.panning(33, 17, 3, 1, 0)), "-o", "odd.mp4")
    assert frames_of("odd.mp4").shape == (3, 18, 34, 3)
    mvec("render", "-", "-o", "single.png", "--frame=0", input=scenes.y4m([np.full((1, 1), 200)]))
    Path("two.h264").write_bytes(b"".join(footage.pan()[:8] + footage.pan(size=(64, 64))[:8]))
    mvec("render", "two.h264", "-o", "two.mp4")
    assert frames_of("two.mp4").shape == (16, 96, 128, 3)
    ffmpeg("-i", "two.h264", "-frames:v", "2", "-c", "copy", "turned.mp4")
    mark_as_turned("turned.mp4")
    mvec("render", "--frame=0", "turned.mp4", "-o", "turned.png")
    assert abs(frames_of("turned.png")[0] - frames_of("turned.mp4")[0].reshape(128, 96, 3)).mean() < 3


def test_it_shows_progress_and_an_interrupt_leaves_a_whole_file(keep, clip):
    terminal = keep(Terminal([BUILD / "mvec", "render", "--realtime", "--loop", clip, "-o", "out.mp4"]))
    wait_for(lambda: int(terminal.expect(r"frame (\d+),")) > 20)
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.process.wait(PATIENCE) == 0 and len(frames_of("out.mp4")) > 20


@pytest.mark.parametrize("words, status, cause", [
    ("clip.y4m", 2, "expected -o OUTPUT"), ("clip.y4m -o ./clip.y4m", 2, "is the input"),
    ("clip.y4m -o out.txt", 2, "must end in .mp4"), ("clip.y4m -o out.png --style dots", 2, "arrows|wheel"),
    ("clip.y4m -o out.png --frame -1", 2, "frame must be"), ("clip.y4m -o out.png --frame 12", 1, "stops before frame 12"),
    ("absent.mp4 -o out.mp4", 1, "absent.mp4: No such file"),
    ("clip.y4m -o no/out.mp4", 1, "no/out.mp4: cannot write it: No such"),
    ("clip.y4m -o no/out.png", 1, "no/out.png: cannot write it: No such"),
])
def test_a_mistake_is_named_and_writes_nothing(clip, words, status, cause):
    assert cause in mvec("render", *words.split(), status=status).stderr
    assert [path.name for path in Path().iterdir()] == ["clip.y4m"]


@pytest.mark.parametrize("command", [
    "{mvec} - -o a.mp4 < a.mp4", "cat a.mp4 | {mvec} - -o a.mp4", "{mvec} <(cat a.mp4) -o a.mp4", "{mvec} link.mp4 -o a.mp4",
    "{mvec} %03d.png -o 005.png", "{mvec} '*.png' -o 005.png", "{mvec} lists/a.ffconcat -o a.mp4", "{mvec} a.m3u8 -o a.mp4",
    "cat lists/a.m3u8 | (cd lists; {mvec} - -o ../a.mp4)",
    "exec 3< a.mp4; ffmpeg -v quiet -i pipe:3 -f yuv4mpegpipe - | {mvec} - -o a.mp4",
])
def test_an_input_is_not_written_over_by_any_route(clip, command):
    ffmpeg("-i", clip, "-pix_fmt", "yuv420p", "-movflags", "frag_keyframe+empty_moov", "a.mp4", "%03d.png")
    Path("lists").mkdir()
    for link in "link.mp4", "lists/b.mp4":
        os.link("a.mp4", link)
    Path("lists/a.ffconcat").write_text("ffconcat version 1.0\nfile b.mp4\n")
    Path("lists/a.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n../a.mp4\n#EXT-X-ENDLIST\n")
    Path("a.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nlists/a.m3u8\n")
    before = [Path(name).read_bytes() for name in ("a.mp4", "005.png")]
    done = subprocess.run(["bash", "-c", command.format(mvec=f"{BUILD}/mvec render")], capture_output=True, timeout=PATIENCE)
    assert done.returncode == 2 and b"input" in done.stderr
    assert [Path(name).read_bytes() for name in ("a.mp4", "005.png")] == before


def test_a_segment_that_a_template_names_is_not_written_over(clip):
    ffmpeg("-i", clip, "-pix_fmt", "yuv420p", "-media_seg_name", "part$Number%03d$.mp4", "a.mpd")
    assert "a part of it" in mvec("render", "a.mpd", "-o", "part001.mp4", status=2).stderr


def test_an_earlier_output_is_written_over(clip):
    for count in 12, 5:
        mvec("render", "-", "-o", "out.mp4", input=scenes.y4m(scenes.panning(96, 64, count, 1, 0)))
        assert len(frames_of("out.mp4")) == count


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.png"])
@pytest.mark.parametrize("aspect, turned, shape", [("3:1", False, 3), ("1:1", False, 1), ("3:1", True, 1 / 3)])
def test_anamorphic_video_keeps_its_shape(clip, name, aspect, turned, shape):
    ffmpeg("-i", clip, "-pix_fmt", "yuv420p", "square.mp4")
    ffmpeg("-i", "square.mp4", "-c", "copy", "-aspect", aspect, "clip.mp4")
    if turned:
        mark_as_turned("clip.mp4")
    mvec("render", "clip.mp4", "-o", name)
    facts = json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", name]))["streams"][0]
    across, down = map(int, facts.get("sample_aspect_ratio", "1:1").split(":"))
    assert facts["width"] * across / (facts["height"] * down) == pytest.approx(shape, rel=0.01)
    assert frames_of(name)[-1, [0, -1]].mean() > 60 < frames_of(name)[-1, :, [0, -1]].mean(), "it has bars"


def test_one_image_can_show_the_zones(clip):
    ffmpeg("-i", clip, "-frames:v", "1", "one.png")
    mvec("render", "--frame=0", "--zone=gate=0.1,0.1 0.9,0.1 0.9,0.9", "one.png", "-o", "out.png")
    assert np.ptp(frames_of("out.png")[0], axis=-1).max() > 50


def test_an_interrupt_finishes_a_webcams_file():
    if not (BUILD / "tests/mock_webcam.so").exists():
        pytest.skip("built without cmocka")
    Path("webcam").write_bytes(b"".join(scenes.to_bytes(frame).ljust(4096) for frame in scenes.panning(64, 48, 4, 1, 0)))
    mocked = os.environ | {"LD_PRELOAD": str(BUILD / "tests/mock_webcam.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    # With a distance, the last frames are still to be drawn once the device is closed.
    process = subprocess.Popen([BUILD / "mvec", "render", "--distance=120", "v4l2://webcam", "-o", "out.mp4"], env=mocked)
    wait_for(Path("out.mp4").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0 and len(frames_of("out.mp4")) > 100


def test_objects_and_lines_are_drawn_if_asked_for():
    walk = figures.two_abreast()
    box = estimate("--objects", walk)[34]["objects"][0]["box"]
    foot, across = box["y"] + box["height"], slice(box["x"] + 8, box["x"] + box["width"] - 8)
    for options, is_drawn in ([], False), (["--objects", "--line=door=0.25,0 0.25,1"], True):
        mvec("render", "--frame=35", "--min-speed=1000", *options, walk, "-o", "out.png")
        picture = frames_of("out.png")[0]
        colourful = (np.ptp(picture, axis=-1) > 40) & ~is_yellow(picture)
        assert (colourful[foot - 1:foot + 1, across].any(0).mean() > 0.5) == colourful[200:260, 119:121].any(1).all() == is_drawn
