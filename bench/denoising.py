#!/usr/bin/python3
"""What mvec denoise gains against the clean video, beside FFmpeg's filters, and what x264 then saves."""
import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pairs import Array
from rig import Rig
from x265_gain import FFMPEG, Point, bd_rate

PEERS = [f"hqdn3d={spatial}:{spatial}:{temporal}:{temporal}" for spatial in (2, 5, 9, 14) for temporal in (1, 6, 12, 20)]
PEERS += [f"atadenoise=0a={low}:0b={2 * low}:s=9" for low in (0.02, 0.04, 0.07, 0.12)]
CLEAN_QUALITIES = (22, 27, 32, 37)
NOISY_QUALITIES = (16, 20, 24, 28, 32)


class Video:
    """Frames are rows of bytes in yuv420p."""

    def __init__(self, rig: Rig, path: Path, start: int, count: int, size: tuple[int, int]):
        self.rig = rig
        scale = f"select=gte(n\\,{start}),scale='min(iw,{size[0]})':'min(ih,{size[1]})'"
        film = subprocess.check_output([*FFMPEG, "-i", f"file:{path}", "-vf", scale, "-fps_mode", "passthrough", "-frames:v",
                                        str(count), "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe", "-"])
        self.header = film[:film.index(b"\n") + 1]
        self.width, self.height = (int(word[1:]) for word in self.header.split()[1:3])
        self.clean = self.parse(film)

    def parse(self, film: bytes) -> Array:
        body = np.frombuffer(film, np.uint8, offset=film.index(b"\n") + 1)
        return body.reshape(-1, len("FRAME\n") + self.width * self.height * 3 // 2)[:, len("FRAME\n"):]

    def through(self, frames: Array, *command: object) -> bytes:
        film = self.header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)
        return subprocess.run(list(map(str, command)), input=film, capture_output=True, check=True).stdout

    def ours(self, frames: Array, *flags: str) -> Array:
        return self.parse(self.through(frames, self.rig.build / "mvec", "denoise", "--socket", self.rig.socket, *flags, "-",
                                       "-o", "-"))

    def peer(self, frames: Array, graph: str) -> Array:
        return self.parse(self.through(frames, *FFMPEG, "-i", "-", "-vf", graph, "-f", "yuv4mpegpipe", "-"))

    def x264(self, frames: Array, quality: int) -> tuple[int, Array]:
        decoded = self.rig.folder / "decoded.yuv"
        stream = self.through(frames, "x264", "--preset", "medium", "--crf", quality, "--threads", 1, "--demuxer", "y4m",
                              "--dump-yuv", decoded, "-o", "-", "-")
        return len(stream), np.fromfile(decoded, np.uint8).reshape(frames.shape)

    def luma(self, frames: Array) -> Array:
        return frames[:, :self.width * self.height].reshape(-1, self.height, self.width).astype(np.float32)

    def psnr(self, frames: Array) -> float:
        return float(10 * np.log10(255 ** 2 / np.square(self.luma(frames) - self.luma(self.clean)).mean()))

    def ssim(self, frames: Array) -> float:
        def similarity(a: Array, b: Array) -> float:
            ma, mb, aa, bb, ab = (cv2.GaussianBlur(each, (11, 11), 1.5) for each in (a, b, a * a, b * b, a * b))
            return float(np.mean((2 * ma * mb + 6.5025) * (2 * (ab - ma * mb) + 58.5225) /
                                 ((ma * ma + mb * mb + 6.5025) * (aa - ma * ma + bb - mb * mb + 58.5225))))

        return float(np.mean(list(map(similarity, self.luma(frames), self.luma(self.clean)))))

    def noisy(self, deviation: float) -> Array:
        noise = deviation * np.random.default_rng(1).standard_normal(self.clean.shape, np.float32)
        return np.clip(np.rint(self.clean + noise), 0, 255).astype(np.uint8)

    def curve(self, frames: Array, qualities: tuple[int, ...]) -> list[Point]:
        """Up to its peak: beyond that, more bits only bring back noise."""
        points = [Point(size, self.psnr(decoded), 0) for size, decoded in (self.x264(frames, each) for each in qualities)]
        return points[int(np.argmax([point.psnr for point in points])):]


def measure(video: Video) -> Iterator[tuple[str, float]]:
    noisy = video.noisy(5)
    for name, frames in (("σ 3", video.noisy(3)), ("σ 10", video.noisy(10)), ("σ 5 via H.264", video.x264(noisy, 18)[1])):
        yield name, video.psnr(video.ours(frames)) - video.psnr(frames)
    ours, peer = video.ours(noisy), max((video.peer(noisy, graph) for graph in PEERS), key=video.psnr)
    zero = video.ours(noisy, "--no-motion")
    results = {"σ 5": ours, "causal": video.ours(noisy, "--causal"), "zero vectors": zero, "peer": peer}
    for name, frames in results.items():
        yield name, video.psnr(frames) - video.psnr(noisy)
    for name, frames in {"noisy": noisy, "ours": ours, "zero": zero, "peer": peer}.items():
        yield f"SSIM {name}", video.ssim(frames)
    yield "% bits, σ 5", 100 * bd_rate(video.curve(ours, NOISY_QUALITIES), video.curve(peer, NOISY_QUALITIES))
    yield "% bits, clean", 100 * bd_rate(*(video.curve(each, CLEAN_QUALITIES) for each in (video.ours(video.clean), video.clean)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--start", type=int, default=20, help="the first frame to use (20)")
    parser.add_argument("--frames", type=int, default=60, help="how many (60)")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 360), help="larger video is scaled down to it (640 360)")
    options = parser.parse_intermixed_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder, (rig := Rig(options.build.resolve(), Path(folder), Path(), "auto")).daemon([]):
        for path in options.videos:
            rows.append(dict(measure(Video(rig, path, options.start, options.frames, options.size))))
            print(f"{path.name}: " + "; ".join(f"{name} {value:.3f}" for name, value in rows[-1].items()), flush=True)
    print("mean: " + "; ".join(f"{name} {np.mean([row[name] for row in rows]):.3f}" for name in rows[0]))


if __name__ == "__main__":
    main()
