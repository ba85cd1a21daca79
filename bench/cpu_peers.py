#!/usr/bin/python3
"""Times the CPU search beside its peers, at 720p on one core. Usage: cpu_peers.py BUILD_DIRECTORY"""
import os
import subprocess
import sys
import time


def our_ms(build: str, options: str) -> float:
    line = subprocess.check_output([f"{build}/bench/search", "--backend", "cpu", f"1280x720,{options}"], text=True)
    return 1000 / float(line.split()[1])


def ffmpeg_ms(frames: int, filters: str) -> float:
    scene = f"testsrc2=s=1280x720:r=1:d={frames},noise=alls=10:allf=t"
    start = time.monotonic()
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", scene, "-vf", filters, "-f", "null", "-"], check=True)
    return 1000 * (time.monotonic() - start)


def esa_ms() -> float:
    """Each further frame costs two directions. The scene is noisy, as esa stops early at a perfect match."""
    def two_more_frames(filters: str) -> float:
        return ffmpeg_ms(4, filters) - ffmpeg_ms(2, filters)

    return (two_more_frames("mestimate=method=esa:mb_size=16:search_param=16") - two_more_frames("null")) / 4


def main(build: str) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ours, peer = our_ms(build, "method=full,block=16,range=16"), esa_ms()
    print(f"full, 16x16, range 16: {ours:.1f} ms; FFmpeg esa: {peer:.0f} ms a direction; {peer / ours:.0f} times as fast")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
