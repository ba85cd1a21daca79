from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import estimate, ffmpeg, motion


def wrap_raw(pixel_format, frames, path):
    ffmpeg("-f", "rawvideo", "-pix_fmt", pixel_format, "-s", "96x64", "-i", "-", "-c", "copy", path,
           input=b"".join(frame.tobytes() for frame in frames))
    return path


def planar(dtype, bits, chroma_share):
    def build(luma):
        noise = np.random.default_rng(int(luma.sum())).integers(0, 1 << (bits - 8), luma.shape)
        return np.append(luma << (bits - 8) | noise, np.zeros(int(luma.size * chroma_share))).astype(dtype)
    return build


LAYOUTS = {
    "yuv420p": planar("u1", 8, 0.5),
    "nv12": planar("u1", 8, 0.5),
    "yuv444p": planar("u1", 8, 2),
    "yuv420p10le": planar("<u2", 10, 0.5),
    "yuv422p12be": planar(">u2", 12, 1),
    "gray16le": planar("<u2", 16, 0),
    "yuyv422": lambda luma: np.stack([luma, luma * 0], -1).astype("u1"),
    "uyvy422": lambda luma: np.stack([luma * 0, luma], -1).astype("u1"),
}


@pytest.mark.parametrize("pixel_format", LAYOUTS)
def test_luma_is_read_as_it_is_or_by_its_top_bits(pixel_format):
    frames = [scenes.texture(96, 64, seed).astype(int) for seed in range(3)]
    video = wrap_raw(pixel_format, map(LAYOUTS[pixel_format], frames), "raw.nut")
    assert motion(estimate(video)) == motion(estimate(scenes.write_y4m("gray.y4m", frames)))


@pytest.mark.parametrize("pixel_format", ["rgb24", "bgra", "gbrp", "rgb48be", "rgb565le", "pal8", "monob"])
def test_formats_without_luma_are_converted(pixel_format):
    frames = [(frame > 128) * 255 for frame in scenes.panning(96, 64, 3, 3, -2)]
    ffmpeg("-i", scenes.write_y4m("gray.y4m", frames), "-pix_fmt", pixel_format, "-c:v", "rawvideo", "colour.nut")
    assert [(record["dx"][8], record["dy"][8]) for record in estimate("--method", "full", "colour.nut")] == [(3, -2)] * 2


def encode(frames, *arguments):
    return ffmpeg("-i", "-", "-pix_fmt", "yuv420p", *arguments, "-f", "h264", "-", input=scenes.y4m(frames))


def test_a_change_of_size_leaves_one_frame_without_a_record(backend):
    sizes = [(96, 64), (176, 144), (64, 96)]
    Path("sizes.264").write_bytes(b"".join(encode(scenes.panning(*size, 4, 1, 0)) for size in sizes))
    found = estimate("--backend", backend, "sizes.264")
    assert [(record["frame"], record["width"]) for record in found] == [
        (4 * part + i, sizes[part][0]) for part in range(3) for i in (1, 2, 3)]
    assert motion(found) == motion(estimate("--backend", "scalar", "sizes.264"))


def test_a_left_crop_is_applied_exactly():
    Path("crop.264").write_bytes(encode(scenes.panning(176, 144, 2, 1, 0), "-bsf:v", "h264_metadata=crop_left=26"))
    assert estimate("crop.264")[0]["width"] == 150


def test_frames_come_in_display_order_and_audio_is_passed_over(clip):
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", "-i", clip, "-map", "0", "-map", "1", "-bf", "3", "-crf", "5", "b.mp4")
    found = estimate("--method", "full", "b.mp4")
    assert [(record["pts"], record["dx"][8]) for record in found] == [(pytest.approx(i / 25), 3) for i in range(1, 12)]
    with open("b.mp4", "rb") as redirected:
        assert motion(estimate("--method", "full", "-", stdin=redirected)) == motion(found)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_hevc_in_separate_fields_does_not_bob(backend, order):
    picture = scenes.texture(192, 256)
    halves = [picture[0::2], picture[1::2]][::1 if order == "tff" else -1]
    ffmpeg("-i", "-", "-pix_fmt", "yuv420p", "-c:v", "libx265", "-x265-params", f"interlace={order}:lossless=1:log-level=none",
           "fields.hevc", input=scenes.y4m(halves * 6))
    found = estimate("--backend", backend, "fields.hevc")
    assert [(field["frame"], field["ref"]) for field in found] == [(frame, frame - 2) for frame in range(2, 12, 2)]
    assert not any(any(field["dx"] + field["dy"]) for field in found)
