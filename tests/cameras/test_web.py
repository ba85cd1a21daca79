"""Playlists and files on web servers that lose things, hang up, or are slow."""
import itertools
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

import footage
from footage import assert_sound
from programs import BUILD, PATIENCE, estimate, ffmpeg, motion, mvec, records, wait_for
from servers import HttpCamera, document, paced

SEGMENTS, FRAMES = 8, 8


@pytest.fixture
def segments():
    """The pages /0.ts and so on."""
    ffmpeg("-r", "25", "-f", "h264", "-i", "-", "-qp", "20", "-bf", "0", "-g", str(FRAMES), "-sc_threshold", "0",
           "-hls_time", "0.1", "-hls_segment_filename", "%d.ts", "made.m3u8", input=b"".join(footage.pan()))
    return {f"/{number}.ts": document(Path(f"{number}.ts").read_bytes()) for number in range(SEGMENTS)}


def playlist(first=0, end=SEGMENTS, ended=True):
    listed = "".join(f"#EXTINF:0.32,\n{number}.ts\n" for number in range(first, end))
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:{first}\n{listed}{'#EXT-X-ENDLIST' * ended}\n".encode()


def growing(*playlists):
    """Each in turn, and then the last."""
    turns = itertools.chain(playlists, itertools.repeat(playlists[-1]))
    return lambda request: document(next(turns))(request)


def frames_with_fields(missing):
    return [frame for frame in range(1, footage.COUNT) if not {frame // FRAMES, (frame - 1) // FRAMES} & set(missing)]


@pytest.mark.parametrize("missing", [[3], [2, 3, 5]])
@pytest.mark.parametrize("where", ["on a server", "on disk"])
def test_no_field_spans_a_missing_segment(keep, segments, missing, where):
    for number in missing:
        del segments[f"/{number}.ts"]
        os.remove(f"{number}.ts")
    Path("a.m3u8").write_bytes(playlist())
    server = keep(HttpCamera({"/a.m3u8": document(playlist()), **segments}))
    done = mvec("estimate", "--json", "a.m3u8" if where == "on disk" else server.url + "/a.m3u8")
    found = records(done.stdout)
    assert [(field["frame"], field["ref"]) for field in found] == [(frame, frame - 1) for frame in frames_with_fields(missing)]
    assert found[-1]["dropped"] == FRAMES * len(missing) and "a segment of its playlist is missing" in done.stderr
    assert all(map(footage.is_right, found))


@pytest.mark.parametrize("content", [b"", b"<!DOCTYPE html><p>Please log in.", bytes(2000), None],
                         ids=["empty", "web page", "zeros", "discontinuity"])
def test_a_segment_with_no_video_is_missing_too(keep, segments, content):
    listed = playlist().replace(b"#EXTINF:0.32,\n3.ts", b"#EXT-X-DISCONTINUITY") if content is None else playlist()
    server = keep(HttpCamera({"/a.m3u8": document(listed), **segments, "/3.ts": document(content or b"")}))
    done = mvec("estimate", "--json", server.url + "/a.m3u8")
    assert [field["frame"] for field in records(done.stdout)] == frames_with_fields([3]) and "is missing" in done.stderr


@pytest.mark.parametrize("follow", [[], ["--follow"]])
def test_a_playlist_on_disk_is_read_as_it_grows(segments, follow):
    Path("a.m3u8").write_bytes(playlist(0, 3, False))
    command = [BUILD / "mvec", "estimate", "--json", "--ffmpeg=analyzeduration=1", "--decoder-threads=1", *follow, "a.m3u8"]
    reader = subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0)
    early = reader.stdout.readline()
    with open("a.m3u8", "r+b") as file:
        file.write(playlist())
    assert len(records(early + reader.communicate(timeout=PATIENCE)[0])) == footage.COUNT - 1 and reader.returncode == 0


def test_follow_says_that_it_cannot_follow_a_file_on_a_server(keep, clip):
    server = keep(HttpCamera({"/a.y4m": document(Path(clip).read_bytes())}))
    assert "only on local files" in mvec("estimate", "--follow", server.url + "/a.y4m").stderr


@pytest.mark.parametrize("missing, how", [(0, "404"), (SEGMENTS - 1, "404"), (SEGMENTS - 1, "empty")])
def test_a_recording_that_lacks_its_first_or_last_segment_fails(keep, segments, missing, how):
    segments[f"/{missing}.ts"] = document(b"") if how == "empty" else lambda request: (404, {"Content-Length": 0}, [])
    done = mvec("estimate", keep(HttpCamera({"/a.m3u8": document(playlist()), **segments})).url + "/a.m3u8", status=1)
    assert len(done.stdout.splitlines()) == footage.COUNT - FRAMES - 1 and "segment is missing" in done.stderr


@pytest.mark.parametrize("how", ["404", "expired"])
def test_a_cameras_missing_segment_is_a_break(site, keep, segments, how):
    del segments["/3.ts"]

    def live(request):
        """It moves on only once the third segment has been fetched, or a slow reader would lose that one too."""
        has_moved_on = any(each.path == "/2.ts" for each in request.server.requests)
        return document(playlist(4 * (how == "expired"), SEGMENTS, False) if has_moved_on else playlist(0, 3, False))(request)

    camera = keep(HttpCamera({"/a.m3u8": live, **segments}))
    found = site.add(camera.url + "/a.m3u8", max_delay=60).take_until(lambda field: field["frame"] >= 50)
    assert [field["frame"] for field in found] == [frame for frame in frames_with_fields([3]) if frame <= 50]
    assert (site.camera()["dropped"], site.camera()["reconnections"]) == (FRAMES, 1)
    assert site.daemon.log().count("a segment of its playlist is missing") == 1


def test_a_live_playlist_that_ends_is_tried_again_and_not_replayed(site, keep, segments):
    camera = keep(HttpCamera({"/a.m3u8": growing(playlist(0, 2, False), playlist(0, 3)), **segments}))
    client = site.add(camera.url + "/a.m3u8", max_delay=60)
    wait_for(lambda: "serves a recording" in (site.camera()["error"] or ""))
    assert site.camera()["frames"] == 3 * FRAMES and site.camera()["live"]
    camera.pages["/a.m3u8"] = document(playlist(3, 6, False))
    assert_sound(client.take_until(lambda field: field["frame"] > 4 * FRAMES))


def test_an_http_camera_that_once_sends_a_length_stays_a_camera(site, keep):
    frames = footage.pan()
    answers = iter([(200, {}, frames[:FRAMES]), document(b"".join(frames))(None)])
    camera = keep(HttpCamera({"/": lambda request: next(answers, (200, {}, paced(frames)))}))
    site.add(camera.url + "/").take_until(lambda field: field["frame"] > 2 * FRAMES)
    assert len(camera.requests) == 3 and site.camera()["live"]


def test_a_playlist_may_take_longer_to_open_than_the_timeout(keep, segments):
    def slowly(page):
        return lambda request: (time.sleep(1.2), page(request))[1]

    pages = {**segments, "/a.m3u8": document(playlist()), "/0.ts": slowly(segments["/0.ts"]), "/2.ts": slowly(segments["/2.ts"])}
    assert len(estimate("--timeout=1", keep(HttpCamera(pages)).url + "/a.m3u8")) == footage.COUNT - 1


@pytest.mark.parametrize("version", ["HTTP/1.0", "HTTP/1.1"])
def test_cookies_are_renewed(keep, segments, monkeypatch, version):
    monkeypatch.setattr("servers.Handler.protocol_version", version)
    issued = []

    def guarded(page):
        def answer(request):
            if issued and request.headers["Cookie"] != issued[-1]:
                return 403, {"Content-Length": 0}, []
            issued.append(f"ticket={len(issued)}")
            status, headers, body = page(request)
            return status, {**headers, "Set-Cookie": issued[-1] + "; path=/"}, body
        return answer

    pages = {"/a.m3u8": growing(playlist(0, 2, False), playlist(0, 5, False), playlist()), **segments}
    server = keep(HttpCamera({path: guarded(page) for path, page in pages.items()}))
    assert len(estimate("--max-delay=60", server.url + "/a.m3u8")) == footage.COUNT - 1


def hanging_up(content, ranges, *ends):
    """Its connections get no further than each of `ends` in turn, as where a server tires of a reader that waits."""
    ends = iter(ends)

    def answer(request):
        start = int(re.search(r"\d+", request.headers["Range"])[0]) if ranges else 0
        headers = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"} if ranges else {}
        return 206 if ranges else 200, {**headers, "Content-Length": len(content) - start}, [content[start:next(ends, None)]]
    return answer


@pytest.mark.parametrize("ranges", [False, True], ids=["no ranges", "ranges"])
def test_a_file_is_read_whole_though_its_server_hangs_up(keep, long_clip, ranges):
    content = Path(long_clip).read_bytes()
    server = keep(HttpCamera({"/a.y4m": hanging_up(content, ranges, 100_000, 3_000_000)}))
    assert motion(estimate(server.url + "/a.y4m")) == motion(estimate(long_clip)) and len(server.requests) >= 3


def test_a_segment_is_read_whole_though_its_server_hangs_up(keep, segments):
    pages = {**segments, "/a.m3u8": document(playlist()), "/4.ts": hanging_up(Path("4.ts").read_bytes(), True, 1000)}
    found = estimate(keep(HttpCamera(pages)).url + "/a.m3u8")
    assert_sound(found)
    assert len(found) == footage.COUNT - 1


def test_a_pause_in_a_file_that_was_resumed_is_no_gap(keep, long_clip):
    ffmpeg("-i", long_clip, "-vf", "setpts=PTS+gte(N\\,150)/TB", "-fps_mode", "passthrough", "-c:v", "ffv1", "a.mkv")
    server = keep(HttpCamera({"/a.mkv": hanging_up(Path("a.mkv").read_bytes(), False, 1_000_000)}))
    assert motion(estimate(server.url + "/a.mkv")) == motion(estimate("a.mkv")) and len(server.requests) == 2


@pytest.mark.parametrize("then", ["the same", "another file"])
def test_a_file_that_cannot_be_had_whole_is_truncated(keep, long_clip, then):
    content = Path(long_clip).read_bytes()
    bodies = iter([content[:100_000], content[:100_000] if then == "the same" else content[::-1]])
    server = keep(HttpCamera({"/a.y4m": lambda request: (200, {"Content-Length": len(content)}, [next(bodies)])}))
    done = mvec("estimate", server.url + "/a.y4m", status=1)
    assert len(done.stdout.splitlines()) == 2 and "truncated" in done.stderr
