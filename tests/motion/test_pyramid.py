"""The motion that is reported, on scenes whose true motion is known."""
import numpy as np
import pytest

import scenes
from programs import estimate, ffmpeg

PRESETS = ["fast", "balanced", "accurate"]


def search(frames, *options):
    return estimate(*options, "-", input=scenes.y4m(frames))


def plane(record, key):
    return np.reshape(record[key], (record["rows"], record["cols"]))


def errors(record, dx, dy):
    return np.hypot(plane(record, "dx") - dx, plane(record, "dy") - dy)


def share_still(found):
    return min((errors(record, 0, 0) == 0).mean() for record in found)


@pytest.mark.sweep
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("dx, dy", [(128, 0), (-130, 128), (240, -37)])
def test_a_fast_pan_at_720p_is_found(dx, dy, preset, backend):
    picture = scenes.texture(1600, 1024)
    frames = scenes.with_noise([frame[:720, :1280] for frame in (picture, scenes.shifted(picture, dx, dy))], 2)
    [record] = search(frames, "--backend", backend, "--preset", preset, "--block", "8")
    assert (errors(record, dx, dy) <= 0.5).mean() > 0.95


@pytest.mark.parametrize("preset", PRESETS)
def test_a_fast_object_over_a_still_background_is_found(preset):
    frames = [scenes.texture(1280, 720) for _ in range(2)]
    frames[0][200:456, 400:656] = frames[1][240:496, 544:800] = scenes.texture(256, 256, seed=2)
    [record] = search(frames, "--preset", preset)
    assert (errors(record, -144, -40)[16:30, 35:49] == 0).mean() > 0.95
    assert not errors(record, 0, 0)[:, :20].any()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_small_slow_object_is_found(preset):
    frames = [scenes.texture(1280, 720) for _ in range(2)]
    frames[0][320:352, 399:431] = frames[1][320:352, 400:432] = scenes.texture(32, 32, seed=2)
    [record] = search(scenes.with_noise(frames, 2), "--preset", preset)
    assert errors(record, -1, 0)[20:22, 25:27].max() <= 0.25 and np.count_nonzero(record["dx"]) <= 6


@pytest.mark.parametrize("preset", PRESETS)
def test_an_object_that_creeps_by_a_third_of_a_pixel_is_found(preset, backend):
    frames, skin = [scenes.texture(640, 360) for _ in range(2)], 96 + scenes.texture(64, 64, seed=2) / 4
    frames[0][128:192, 256:320], frames[1][128:192, 256:320] = skin, scenes.shifted(skin, 0.3, 0)
    [record] = search(scenes.with_noise(frames, 0.5), "--backend", backend, "--preset", preset, "--block", "8")
    assert (errors(record, 0.25, 0)[17:23, 33:39] == 0).mean() > 0.8 and np.count_nonzero(record["dx"]) <= 70


def test_plain_ground_stays_still_while_a_car_darkens_the_exposure():
    """The codec leaves faint blocks on such ground, and changes them in every frame."""
    ground = 110 + scenes.with_noise([scenes.texture(768, 432) / 40], 1.5)[0]
    frames = [ground * (1 - 0.03 * i) for i in range(8)]
    for i, frame in enumerate(frames):
        frame[40 + 12 * i:280 + 12 * i, 64:256] = scenes.texture(192, 240, seed=2)
    ffmpeg("-i", "-", "-pix_fmt", "yuv420p", "-preset", "veryfast", "-crf", "26", "-bf", "0", "-threads", "1", "car.mp4",
           input=scenes.y4m(scenes.with_noise(frames, 2)))
    for record in estimate("--block", "8", "car.mp4"):
        assert (errors(record, 0, 0)[:, 48:] == 0).mean() > 0.97 and np.median(plane(record, "dy")[18:32, 10:30]) == -12


@pytest.mark.parametrize("method", ["full", "pyramid"])
@pytest.mark.parametrize("block", [4, 8, 16, 32])
@pytest.mark.parametrize("subpel, nearest", [(1, (3, -2)), (2, (3, -1.5)), (4, (2.75, -1.5))])
def test_vectors_are_the_nearest_that_subpel_allows(method, block, subpel, nearest, backend):
    picture = scenes.texture(203, 141)
    frames = [picture, scenes.shifted(picture, 2.82, -1.59)]
    [record] = search(frames, "--backend", backend, "--method", method, "--block", str(block), "--subpel", str(subpel))
    # Smoothness may hold the pyramid's quarter pixels on the other side of the truth.
    slack = 0.25 if (method, subpel) == ("pyramid", 4) else 0
    assert (np.median(record["dx"]), np.median(record["dy"])) == pytest.approx(nearest, abs=slack)
    assert subpel < 4 or (errors(record, 2.82, -1.59) < 0.3).mean() > 0.5
    assert not (np.array(record["dx"] + record["dy"]) * subpel % 1).any()


@pytest.mark.parametrize("method", ["full", "pyramid"])
def test_no_vector_passes_the_range(method):
    [record] = search(scenes.panning(160, 96, 2, 6, -6), "--method", method, "--range", "5", "--subpel", "4")
    assert max(map(abs, record["dx"] + record["dy"])) == 5


@pytest.mark.parametrize("method", ["full", "pyramid"])
def test_the_sad_is_that_of_the_documented_interpolation(method, backend):
    picture = scenes.texture(61, 45)
    reference, current = (np.clip(np.rint(frame), 0, 255).astype(int) for frame in (picture, scenes.shifted(picture, -2.3, 1.7)))
    [record] = search([reference, current], "--backend", backend, "--method", method, "--block", "8", "--subpel", "4")
    y, x = np.indices(current.shape)
    (whole_x, fx), (whole_y, fy) = (np.divmod((4 * plane(record, key)).astype(int)[y // 8, x // 8], 4) for key in ("dx", "dy"))
    a, b, c, d = (reference[np.clip(y + whole_y + down, 0, 44), np.clip(x + whole_x + across, 0, 60)]
                  for down in (0, 1) for across in (0, 1))
    between = ((a * (4 - fx) + b * fx) * (4 - fy) + (c * (4 - fx) + d * fx) * fy + 8) >> 4
    assert fx.any() and fy.any()
    assert record["sad"] == np.bincount((y // 8 * 8 + x // 8).ravel(), abs(current - between).ravel()).tolist()


@pytest.mark.sweep
@pytest.mark.parametrize("noise, quality", [(2, 23), (5, 18), (5, 30), (10, 26)])
def test_a_still_scene_with_noise_and_compression_is_still(noise, quality):
    video = scenes.y4m(scenes.with_noise([scenes.street(640, 360)] * 8, noise))
    ffmpeg("-i", "-", "-pix_fmt", "yuv420p", "-preset", "veryfast", "-crf", str(quality), "-g", "5", "still.mp4", input=video)
    for preset in PRESETS:
        for block in "4", "8", "16":
            assert share_still(estimate("--preset", preset, "--block", block, "still.mp4")) >= 0.99


@pytest.mark.parametrize("preset", PRESETS)
def test_a_change_of_brightness_is_not_motion(preset):
    picture = scenes.street(640, 360)
    lamp = np.linspace(0.5, 1.1, 640)
    frames = [picture, picture + 30, picture * 0.6, picture, picture * lamp, 255 * (picture / 255) ** 0.6]
    assert share_still(search(scenes.with_noise(frames, 2), "--preset", preset, "--block", "8")) >= 0.99


def test_motion_is_found_through_a_change_of_brightness():
    before, after = scenes.panning(320, 192, 2, 5, 3)
    [record] = search([before, 0.7 * after + 20])
    assert (errors(record, 5, 3) == 0).mean() > 0.95


@pytest.mark.parametrize("method", ["full", "pyramid"])
def test_confidence_is_high_where_the_vector_is_right(method, backend):
    frames = scenes.panning(320, 192, 2, 5, 3)
    frames[1][:, 160:] = scenes.texture(160, 192, seed=2)
    options = "--backend", backend, "--method", method, "--block", "8"
    [record] = search(scenes.with_noise(frames, 2), *options, "--confidence")
    right, confidence = errors(record, 5, 3) <= 0.5, plane(record, "confidence")
    assert right[confidence >= 192].mean() > 0.95 and (confidence[right] >= 192).mean() > 0.7
    assert "confidence" not in search(frames, *options)[0]
