"""Cameras that send JPEG pictures over HTTP, as a stream or as one for each request."""
import itertools
from types import SimpleNamespace

import pytest

import footage
from footage import assert_sound, assert_suspect_only
from odd_camera import digest_guard
from programs import estimate, mvec
from servers import HttpCamera, document, hls, mjpeg, paced

MULTIPART = {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}


def snapshots(headers=lambda jpeg: {"Content-Type": "image/jpeg", "Content-Length": len(jpeg)}, cut=None, repeats=1):
    pictures = itertools.cycle([jpeg[:cut] for jpeg in footage.pan("mjpeg") for _ in range(repeats)])
    return lambda request: (200, headers(jpeg := next(pictures)), [jpeg])


@pytest.mark.parametrize("habits", [
    pytest.param({}, id="proper"),
    pytest.param(dict(headers=lambda jpeg: {"Content-Type": "image/jpeg"}), id="no length"),
    pytest.param(dict(headers=lambda jpeg: {"Content-Type": "text/plain", "Content-Length": len(jpeg)}), id="wrong type"),
    pytest.param(dict(headers=lambda jpeg: MULTIPART), id="a stream of one"),
    pytest.param(dict(cut=-2), id="no end marker"),
    pytest.param(dict(repeats=3), id="renewed less often than it is asked"),
])
def test_a_snapshot_is_asked_for_again_and_again(site, keep, habits):
    assert_sound(site.add(keep(HttpCamera({"/now": snapshots(**habits)})).url + "/now").take(4))
    assert site.camera()["live"] and site.camera()["reconnections"] == 0


def test_max_fps_says_how_often_a_snapshot_is_asked_for(keep):
    camera = keep(HttpCamera({"/now": snapshots()}))
    fields = estimate("--count=2", "--max-fps=1", camera.url + "/now")
    assert fields[-1]["pts"] > 1.5 and len(camera.requests) <= fields[-1]["pts"] + 3


def test_a_snapshot_that_never_changes_is_a_still_scene(site, keep):
    field = site.add(keep(HttpCamera({"/now.jpg": document(footage.pan("mjpeg")[0])})).url + "/now.jpg").take(1)[0]
    assert not any(field["dx"]) and site.camera()["state"] == "running"


def test_a_snapshot_that_fails_is_an_outage(site, keep):
    working = snapshots()
    camera = keep(HttpCamera({"/now": lambda request: (503, {}, []) if len(camera.requests) == 4 else working(request)}))
    assert_sound(site.add(camera.url + "/now").take(5))
    assert site.camera()["reconnections"] == 1


def test_a_file_of_many_pictures_is_no_snapshot(keep):
    assert len(estimate(keep(HttpCamera({"/all": document(b"".join(footage.pan("mjpeg")))})).url + "/all")) == footage.COUNT - 1


def parts(length, jpegs):
    return [b"--frame\r\n" + length(jpeg) + b"\r\n" + jpeg + b"\r\n" for jpeg in jpegs]


@pytest.mark.parametrize("length", [lambda jpeg: b"", lambda jpeg: b"Content-Length: 900\r\n",
                                    lambda jpeg: b"Content-Length: %d\r\n" % (len(jpeg) + 2)],
                         ids=["none", "too short", "too long"])
def test_pictures_may_lack_their_end_marker(site, keep, length):
    sent = parts(length, [jpeg[:-2] for jpeg in footage.pan("mjpeg")])
    assert_sound(site.add(keep(HttpCamera({"/": lambda request: (200, MULTIPART, paced(sent))})).url + "/").take(10))


def test_a_right_length_stands_in_for_the_end_marker_at_once(site, keep):
    sent = parts(lambda jpeg: b"content-length:%d\r\n" % len(jpeg), [jpeg[:-2] for jpeg in footage.pan("mjpeg")[:3]])
    camera = keep(HttpCamera({"/": lambda request: (200, MULTIPART, itertools.chain(sent, paced([b""])))}))
    assert_sound(site.add(camera.url + "/", timeout=3600).take(2))


def test_a_picture_that_is_cut_short_is_suspect(site, keep):
    sent = parts(lambda jpeg: b"", [jpeg[:len(jpeg) // 2] if i == 4 else jpeg for i, jpeg in enumerate(footage.pan("mjpeg"))])
    fields = site.add(keep(HttpCamera({"/": lambda request: (200, MULTIPART, paced(sent))})).url + "/").take(8)
    assert_suspect_only(fields, [4])


def behind(guard, page):
    def guarded(request):
        refusal = guard(SimpleNamespace(method="GET", headers=request.headers))
        return (401, [line.split(": ", 1) for line in refusal[1]] + [("Content-Length", 0)], []) if refusal else page(request)
    return guarded


@pytest.mark.parametrize("path, algorithms, accepted", [
    ("/video", ["MD5"], "MD5"), ("/video", ["SHA-256"], "SHA-256"), ("/video", ["MD5", "SHA-256"], "MD5"),
    ("/now", ["SHA-256", "MD5"], "SHA-256"), ("/live.m3u8", ["SHA-256"], "SHA-256")])
def test_a_web_camera_may_want_any_digest(site, keep, path, algorithms, accepted):
    guard = digest_guard([f'Digest realm="yard", qop="auth", nonce="{{nonce}}", algorithm={each}' for each in algorithms],
                         accepted, nonce=lambda: len(camera.requests) // 12 * (path == "/now"))
    pages = {"/video": mjpeg(), "/now": snapshots(), **hls()}
    camera = keep(HttpCamera({name: behind(guard, page) for name, page in pages.items()}))
    assert_sound(site.add(camera.url + path, user="admin", password="hunter2", max_delay=60).take(12))
    assert "wrong user" in mvec("estimate", "--user=admin", "--password=wrong", camera.url + path, status=1).stderr
    assert site.camera()["reconnections"] == 0
