"""mvec denoise, judged against the clean video that its input was made from."""
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import BUILD, PATIENCE, ffmpeg, mvec, needs, wait_for

WIDTH, HEIGHT = 176, 144


def pan(count, seed=1):
    return [32 + 0.75 * frame for frame in scenes.panning(WIDTH, HEIGHT, count, 3, -2, seed)]


def denoise(frames, *flags):
    mvec("denoise", "-", "-o", "out.y4m", *flags, input=scenes.y4m(frames))
    body = Path("out.y4m").read_bytes().split(b"\n", 1)[1]
    return np.frombuffer(body, np.uint8).reshape(len(frames), -1)[:, len("FRAME\n"):].reshape(np.shape(frames)).astype(float)


def error(frames, clean):
    return np.sqrt(np.mean(np.square(np.subtract(frames, clean))))


def probe(path):
    entries = "width,height,pix_fmt,sample_aspect_ratio,color_range,r_frame_rate,nb_read_frames"
    lines = subprocess.check_output(["ffprobe", "-v", "error", "-count_frames", "-show_entries", f"stream={entries}", "-of",
                                     "default=nw=1", path], text=True).split()
    return dict(line.split("=") for line in lines)


@pytest.mark.parametrize("deviation", [3, 10])
def test_noise_is_removed_along_the_motion(daemon, backend, deviation):
    daemon("--backend", backend)
    clean = pan(8)
    noisy = scenes.with_noise(clean, deviation)
    left = error(denoise(noisy), clean)
    assert left < 0.6 * deviation and left < 0.85 * error(denoise(noisy, "--no-motion"), clean)


def test_a_changing_exposure_is_kept_and_costs_nothing(daemon, backend):
    daemon("--backend", backend)
    steady = pan(8)
    changing = [frame * gain for frame, gain in zip(steady, [1, 0.97, 0.9, 0.88, 0.92, 1, 1.02, 0.95])]
    left = denoise(scenes.with_noise(changing, 4)) - changing
    assert error(left, 0) < 1.05 * error(denoise(scenes.with_noise(steady, 4)), steady)
    assert np.abs(left.mean((1, 2))).max() < 0.25


def test_nothing_leaks_across_a_cut(daemon, backend):
    daemon("--backend", backend)
    first, second = (scenes.with_noise(pan(5, seed), 5, seed) for seed in (1, 2))
    apart = np.concatenate([denoise(first), denoise(second)])
    leak = np.abs(denoise(first + second) - apart)
    assert leak.max() <= 2 and leak.mean() < 0.1  # the noise is measured a little differently


def test_what_shows_in_one_frame_neither_fades_nor_ghosts(daemon):
    daemon()
    clean = [pan(1)[0] * 0.7 for _ in range(7)]
    spot = np.s_[61:67, 83:89]
    clean[3][spot] += 40
    left = denoise(scenes.with_noise(clean, 4)) - clean
    assert max(abs(frame[spot].mean()) for frame in left) < 4


def test_clean_text_is_untouched_when_the_page_turns(daemon, backend):
    daemon("--backend", backend)
    random = np.random.default_rng(1)
    strokes = [np.kron(random.random((HEIGHT // 2, WIDTH // 2)) < 0.2, np.ones((2, 2))) for _ in range(3)]
    pages = [235 - 215 * page for page in strokes for _ in range(3)]
    assert np.abs(denoise(pages) - pages).max() <= 1


@pytest.mark.parametrize("kind", ["black", "beside panels"])
def test_noise_is_found_in_the_dark_and_beside_smooth_panels(daemon, backend, kind):
    daemon("--backend", backend)
    clean = np.full((6, HEIGHT, WIDTH), 16.0 if kind == "black" else 100.0) + np.linspace(0, 2 if kind == "black" else 60, WIDTH)
    noisy = np.array(scenes.with_noise(clean, 5))
    if kind != "black":
        noisy[..., :56], noisy[..., 120:] = clean[..., :56], clean[..., 120:]
    assert error(denoise(noisy)[..., 56:120], clean[..., 56:120]) < 2


def test_a_patch_of_static_does_not_blur_a_clean_picture(daemon):
    daemon()
    frames = np.rint(pan(6))
    frames[:, :64, :64] = np.random.default_rng(1).integers(60, 200, (6, 64, 64))
    assert error(denoise(frames)[:, 72:], frames[:, 72:]) < 1


def test_a_rate_that_y4m_cannot_hold_is_named(daemon):
    daemon()
    for times, warnings in ("N", 0), ("N+gt(N\\,9)*25", 1):
        ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x48:d=1", "-vf", f"setpts=({times})/25/TB", "-vsync", "0", "in.mkv")
        assert mvec("denoise", "in.mkv", "-o", "out.y4m").stderr.count("frame 10 comes 1.0 s too early") == warnings


def test_a_causal_filter_does_not_look_ahead(daemon):
    daemon()
    clean = pan(9)
    noisy = scenes.with_noise(clean, 5)
    whole = denoise(noisy, "--causal")
    assert np.array_equal(whole[:5], denoise(noisy[:5], "--causal")) and error(whole[4:], clean[4:]) < 3.2


@pytest.mark.parametrize("pixels, colour_range, wanted", [("yuv420p", "tv", "yuv420p"), ("yuv422p10le", "pc", "yuv422p10le"),
                                                          ("yuv444p12le", "tv", "yuv444p10le"), ("bgr0", "tv", "yuv444p")])
def test_the_count_the_rate_the_aspect_and_the_range_are_kept(daemon, backend, pixels, colour_range, wanted):
    daemon("--backend", backend)
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=98x66:r=30000/1001,setsar=4/3", "-frames:v", "7", "-pix_fmt", pixels,
           "-color_range", colour_range, "-c:v", "ffv1", "in.mkv")
    mvec("denoise", "in.mkv", "-o", "out.y4m")
    assert probe("out.y4m") == {"width": "98", "height": "66", "pix_fmt": wanted, "sample_aspect_ratio": "4:3",
                                "color_range": colour_range, "r_frame_rate": "30000/1001", "nb_read_frames": "7"}
    before, after = (np.frombuffer(ffmpeg("-i", path, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"), np.uint8).astype(int)
                     for path in ("in.mkv", "out.y4m"))
    assert np.abs(before - after).mean() < 2


def test_it_feeds_x264_with_a_daemon_of_its_own(monkeypatch, clip):
    needs("x264")
    monkeypatch.delenv("MVEC_SOCKET")
    monkeypatch.setenv("XDG_RUNTIME_DIR", os.getcwd())
    if Path("/run/mvecd/mvecd.sock").exists():
        pytest.skip("the system's daemon is running")
    video = subprocess.check_output([BUILD / "mvec", "denoise", clip, "-o", "-"], timeout=PATIENCE)
    subprocess.run(["x264", "--quiet", "--demuxer", "y4m", "-o", "out.264", "-"], input=video, check=True)
    assert probe("out.264")["nb_read_frames"] == "12"
    wait_for(lambda: sorted(os.listdir()) == ["clip.y4m", "out.264"])


def test_no_frame_is_lost_with_the_daemon(daemon):
    server = daemon()
    video = scenes.y4m(scenes.with_noise(pan(60), 5))
    command = [BUILD / "mvec", "denoise", "-", "-o", "out.y4m"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as tool:
        tool.stdin.write(video[:len(video) // 2])
        tool.stdin.flush()
        wait_for(lambda: os.path.exists("out.y4m") and os.path.getsize("out.y4m") > WIDTH * HEIGHT)
        server.process.kill()
        server.process.wait(PATIENCE)
        _, errors = tool.communicate(video[len(video) // 2:], PATIENCE)
    assert tool.returncode == 1 and errors.count(b"are not filtered") == 1
    assert probe("out.y4m")["nb_read_frames"] == "60" and Path("out.y4m").read_bytes()[-999:] == video[-999:]


@pytest.mark.parametrize("arguments, status, cause", [
    ("clip.y4m", 2, "expected -o"), ("clip.y4m -o out.mp4", 2, "the output is Y4M"), ("clip.y4m -o ./clip.y4m", 2, "clip.y4m"),
    ("clip.y4m -o out.y4m --strength nan", 2, "strength"), ("clip.y4m -o out.y4m --references 9", 2, "references"),
    ("absent.mp4 -o out.y4m", 1, "absent.mp4"), ("clip.y4m -o out.y4m", 1, "is mvecd running?")])
def test_a_mistake_is_named_and_costs_no_file(clip, arguments, status, cause):
    content = Path(clip).read_bytes()
    Path("out.y4m").write_bytes(content)
    assert cause in mvec("denoise", *arguments.split(), status=status).stderr
    assert Path(clip).read_bytes() == Path("out.y4m").read_bytes() == content
