"""mvec.flow() and mvec.read(), which need no daemon to be running, and an encoder's searches."""
import os
import subprocess
import sys

import numpy as np
import pytest

import scenes
from programs import BUILD, PATIENCE, SOURCE, estimate, ffmpeg, wait_for

sys.path.insert(0, str(SOURCE / "python"))
import mvec  # noqa: E402

INSIDE = np.s_[16:-16, 16:-16]


def as_image(frame):
    return np.frombuffer(scenes.to_bytes(frame), np.uint8).reshape(frame.shape)


def pair(dx, dy, width=160, height=120):
    picture = scenes.texture(width, height)
    return as_image(scenes.shifted(picture, dx, dy)), as_image(picture)


def middle_flow(dx):
    return np.median(mvec.flow(*pair(dx, 0))[..., 0])


@pytest.mark.parametrize("convert", [lambda grey: grey, lambda grey: np.dstack([grey] * 3), lambda grey: grey / 255,
                                     lambda grey: grey.astype(np.uint16) * 257, lambda grey: np.asfortranarray(grey),
                                     lambda grey: grey.astype(np.uint16) + 29000, lambda grey: grey / 255 + 293,
                                     lambda grey: np.where(np.indices(grey.shape).any(0), 4.0 * grey, 65535)])
def test_flow_goes_from_the_first_picture_to_the_second(daemon, backend, convert):
    daemon("--backend", backend)
    flow = mvec.flow(*map(convert, pair(2.3, -1.6)))
    assert flow.shape == (120, 160, 2) and flow.dtype == np.float32
    assert np.linalg.norm(flow[INSIDE] - (2.3, -1.6), axis=2).mean() < 0.08


def test_the_flow_has_the_edges_of_the_picture(daemon):
    daemon()
    ground, thing = scenes.texture(160, 120) / 2, 140 + scenes.texture(45, 37, 2) / 3
    first, second, truth = ground.copy(), ground.copy(), np.zeros((120, 160, 2))
    first[43:80, 51:96], second[45:82, 56:101], truth[43:80, 51:96] = thing, thing, (5, 2)
    assert (np.linalg.norm(mvec.flow(as_image(first), as_image(second)) - truth, axis=2) > 1).mean() < 0.03


@pytest.mark.parametrize("first, second, cause", [
    (np.zeros((4, 4)), np.zeros((4, 5)), "one size"), (np.zeros(4), np.zeros(4), "height x width"),
    (np.zeros((3, 8, 8)), np.zeros((3, 8, 8)), "channels"), (np.full((4, 4), np.nan), np.zeros((4, 4)), "NaN")])
def test_pictures_that_cannot_be_used_are_named(first, second, cause):
    with pytest.raises(ValueError, match=cause):
        mvec.flow(first, second)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_private_daemon_serves_workers_and_ends_with_the_program(method):
    program = f"""
import multiprocessing, os, test_calls
print(round(test_calls.middle_flow(1)), len(os.listdir(os.environ["XDG_RUNTIME_DIR"])))
with multiprocessing.get_context("{method}").Pool(2) as pool:
    print(*map(round, pool.map(test_calls.middle_flow, [2, 3, 4, 5])), flush=True)
os.kill(os.getpid(), 9)
"""
    os.mkdir("run")
    environment = os.environ | {"MVEC_SOCKET": "", "MVECD": str(BUILD / "mvecd"), "XDG_RUNTIME_DIR": os.path.abspath("run"),
                                "PYTHONPATH": f"{SOURCE}/tests/python:{SOURCE}/tests/support"}
    done = subprocess.run([sys.executable, "-B", "-c", program], env=environment, capture_output=True, text=True,
                          timeout=PATIENCE)
    assert done.stdout == "1 1\n2 3 4 5\n", done.stderr
    wait_for(lambda: not os.listdir("run"))


def test_read_gives_a_part_of_a_file_with_its_frames(daemon, backend):
    server = daemon("--backend", backend)
    frames = scenes.panning(100, 70, 75, 1, -1)
    clip = scenes.write_y4m("clip.y4m", frames)
    found, wanted = list(mvec.read(clip, frames=True, start=1, end=2)), estimate(clip)
    assert [round(field.pts * 25) for field in found] == list(range(25, 50))
    for field in found:
        number = round(field.pts * 25)
        assert field.frame_luma.tobytes() == scenes.to_bytes(frames[number])
        assert field.dx.ravel().tolist() == wanted[number - 1]["dx"]
    wait_for(lambda: not server.status()["streams"])


def test_a_reader_that_is_given_up_leaves_no_stream(daemon, long_clip):
    server = daemon()
    fields = mvec.read(long_clip, block=1, occlusion=True, subpel=16)
    field = next(fields)
    assert field.frame_luma is None and field.dx.shape == field.occlusion.shape == (144, 176)
    assert np.median(field.dx) == 1 and not field.occlusion[INSIDE].any()
    fields.close()
    wait_for(lambda: not server.status()["streams"])
    with pytest.raises(mvec.Error, match="absent.mp4.*No such file"):
        next(mvec.read("absent.mp4"))


def test_every_partition_comes_from_one_search(daemon, backend):
    daemon("--backend", backend)
    with mvec.Context(200, 136, range=7) as context:
        for slot, frame in enumerate(scenes.with_noise(scenes.panning(200, 136, 2, 3, -2), 9)):
            context.put(slot, as_image(frame))
        fields = context.partitions(1, 0)
        assert [(field.block, field.block_height) for field in fields] == [
            (8, 8), (16, 8), (8, 16), (16, 16), (32, 16), (16, 32), (32, 32), (64, 32), (32, 64), (64, 64)]
        for field in fields[::3]:
            alone = context.search(1, 0, method="full", block=field.block)
            assert np.array_equal(field.quarters, alone.quarters) and np.array_equal(field.sad, alone.sad)
        assert all((np.median(field.dx), np.median(field.dy)) == (3, -2) for field in fields)


def test_a_search_is_centred_on_its_predictors_and_kept_to_its_region(daemon, backend):
    daemon("--backend", backend)
    with mvec.Context(160, 120, method="full", range=3) as context:
        for slot, frame in enumerate(pair(21, -14)):
            context.put(slot, frame)
        field = context.search(0, 1, predictors=np.full((8, 10, 2), (19, -12)), region=(40, 40, 30, 20))
        searched = field.sad != 2 ** 32 - 1
        assert np.argwhere(searched).tolist() == [[row, col] for row in (2, 3) for col in (2, 3, 4)]
        assert set(zip(field.dx[searched], field.dy[searched], field.sad[searched])) == {(21, -14, 0)}
        with pytest.raises(mvec.Error, match="predictor"):
            context.search(0, 1, predictors=np.zeros((7, 10, 2)))


def test_the_example_steadies_a_shaken_clip(daemon):
    pytest.importorskip("cv2")
    daemon()
    picture, random = scenes.texture(240, 180), np.random.default_rng(1)
    scenes.write_y4m("in.y4m", [picture[y:y + 160, x:x + 224] for x, y in random.integers(0, 12, (40, 2))])
    with open("out.y4m", "wb") as output:
        subprocess.run([sys.executable, "-B", SOURCE / "examples/stabilise.py", "in.y4m"], stdout=output, check=True,
                       timeout=PATIENCE, env=os.environ | {"PYTHONPATH": str(SOURCE / "python")})
    before, after = (np.mean([np.hypot(field["camera"]["dx"], field["camera"]["dy"]) for field in estimate(path)])
                     for path in ("in.y4m", "out.y4m"))
    assert before > 4 and after < 0.15 * before
    assert len(ffmpeg("-i", "out.y4m", "-f", "rawvideo", "-")) == 39 * 224 * 160
