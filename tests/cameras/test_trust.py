"""Certificates are verified, and secrets are never shown."""
import subprocess

import pytest

from footage import assert_sound
from odd_camera import OddCamera
from programs import estimate, mvec, needs_protocol, run, wait_for
from relay import Relay
from servers import HttpCamera, RtspCamera, Sender, certificate, hls, mjpeg

UNTRUSTED = "its certificate is not trusted, or is for another host; see ca_file"


@pytest.fixture(params=["https", "hls segments", "redirection"])
def serve(request, keep):
    """Serves video behind a certificate, and returns its URL and the server that has it."""
    def start(files):
        secure = keep(HttpCamera({"/video": mjpeg(), **hls()}, files))
        plain = keep(HttpCamera({"/moved": lambda request: (302, {"Location": secure.url + "/video"}, []), **hls(secure.url)}))
        urls = {"https": secure.url + "/video", "hls segments": plain.url + "/live.m3u8", "redirection": plain.url + "/moved"}
        return urls[request.param], secure
    return start


@pytest.mark.parametrize("fault", ["self-signed", "another signer", "another host"])
def test_a_bad_certificate_is_refused(site, serve, fault):
    files = certificate("server", "elsewhere.example" if fault == "another host" else "localhost")
    trusted = {"self-signed": None, "another signer": certificate("other")[0], "another host": files[0]}[fault]
    url, server = serve(files)
    site.add(url, ca_file=trusted)
    assert site.trouble() == UNTRUSTED
    assert site.camera()["frames"] == 0 and not server.requests


@pytest.mark.parametrize("options", [{"ca_file": "server.pem"}, {"tls_verify": False}], ids=["trusted", "not verified"])
def test_a_certificate_may_be_trusted_or_ignored(site, serve, options):
    assert_sound(site.add(serve(certificate("server"))[0], max_delay=60, **options).take(20))


def fingerprint(files):
    """As openssl shows it."""
    return subprocess.run(["openssl", "x509", "-in", files[0], "-noout", "-fingerprint", "-sha256"], check=True,
                          capture_output=True, text=True).stdout.strip()


@pytest.mark.parametrize("fault, cause", [("self-signed", "is not trusted"), ("another signer", "is not trusted"),
                                          ("another host", "is for another host"),
                                          ("another pin", "is not the one that is pinned")])
def test_rtsps_with_a_bad_certificate_is_refused_with_the_fingerprint_that_works(site, keep, fault, cause):
    files = certificate("server", "elsewhere.example" if fault == "another host" else "localhost")
    options = {"self-signed": {}, "another signer": dict(ca_file=certificate("other")[0]), "another host": dict(ca_file=files[0]),
               "another pin": dict(tls_fingerprint=fingerprint(certificate("other")), tls_verify=False, ca_file=files[0])}[fault]
    camera = keep(OddCamera(certificate=files))
    site.add(camera.url, **options)
    shown = site.trouble().rpartition("tls_fingerprint = ")[2]
    assert cause in site.trouble() and not camera.requests
    assert shown == fingerprint(files).partition("=")[2].replace(":", "").lower()
    assert_sound(estimate("--count=3", f"--tls-fingerprint={shown}", camera.url))


@pytest.mark.parametrize("key", ["ca_file", "tls_fingerprint"])
def test_rtsps_works_verified(site, keep, key):
    files = certificate("server")
    camera = keep(RtspCamera(certificate=files, login=("admin", "hunter2"), digest=True))
    assert_sound(site.add(camera.url, user="admin", password="hunter2",
                          **{key: files[0] if key == "ca_file" else fingerprint(files)}).take(5))


@pytest.mark.parametrize("url, value, cause", [("rtsps://localhost:1/", "ab" * 20, "64 hexadecimal digits"),
                                               ("rtsps://localhost:1/", "ab" * 33, "64 hexadecimal digits"),
                                               ("https://localhost:1/", "ab" * 32, "only with rtsps://")])
def test_a_fingerprint_that_would_pin_nothing_is_refused(url, value, cause):
    assert cause in mvec("estimate", f"--tls-fingerprint={value}", url, status=2).stderr


def test_rtsps_works_unverified(site, keep):
    assert_sound(site.add(keep(RtspCamera(certificate=certificate("server"))).url, tls_verify=False).take(5))


@pytest.mark.parametrize("url, options", [
    ("rtsp://admin:hunter2@{host}/main", {}),
    ("rtsp://admin:hunter2#@/hunter2@{host}/main", {}),
    ("rtsp://{host}/main?user=a&token=hunter2", {}),
    ("rtsp://{host}/user=admin&password=hunter2&channel=1", {}),
    ("rtsp://{host}/admin/hunter2/live", {}),
    ("https://{host}/hunter2/index.m3u8", {}),
    ("rtsp:/admin:hunter2@{host}/main", {}),
    ("admin:hunter2@{host}/main", {}),
    ("{host}/admin/hunter2/live", {}),
    ("http://hunter2@{host}/video?hunter2", {}),
    ("https://{host}/live.m3u8?sig=hunter2", {"user": "admin", "password": "hunter2"}),
    ("http://{host}/video", {"ffmpeg.headers": "Authorization: Bearer hunter2", "ffmpeg.cookies": "id=hunter2"}),
    ("http://{host}/video", {"ffmpeg.seekable": "hunter2"}),
    ("rtmp://{host}/live/hunter2", {}),
    ("rtmp://{host}/live", {"ffmpeg.rtmp_playpath": "hunter2"}),
    ("srt://{host}?passphrase=hunter2", {}),
    ("srt://{host}", {"ffmpeg.passphrase": "hunter2hunter2"}),
])
@pytest.mark.parametrize("server", ["absent", "refusing"])
def test_a_secret_is_never_shown(site, keep, url, options, server):
    needs_protocol(url)
    url = url.format(host=f"127.0.0.1:{keep(Relay() if server == 'absent' else HttpCamera({})).port}")
    site.add(url, timeout=0.3, log_level="debug", **options)
    wait_for(lambda: site.camera()["error"])
    flags = [f"--{key.replace('.', '=')}={value}" for key, value in options.items()]
    alone = mvec("estimate", "--timeout=0.3", "--log-level=debug", *flags, url, status=1).stderr
    assert "cam: " in site.output() and alone
    assert "hunter2" not in site.output() + alone


def test_a_wrong_srt_passphrase_is_not_shown(site, keep):
    needs_protocol("srt:")
    sender = keep(Sender("srt://127.0.0.1:{port}?mode=listener&passphrase=0123456789", "mpegts"))
    site.add(f"srt://127.0.0.1:{sender.port}?passphrase=hunter2hunter2")
    assert "passphrase" in site.trouble() and "hunter2" not in site.output()
    assert all(line.startswith("mvecd: ") for line in site.daemon.log().splitlines()), "libsrt writes to the log"


@pytest.mark.parametrize("program, words", [
    ("mvecd", ["rtsp://admin:hunter2@127.0.0.1:1/main"]),
    ("mvecd", ["rtsp://127.0.0.1:1/main?token=hunter2"]),
    ("mvecd", ["--check", "cam=gopher://admin:hunter2@127.0.0.1:1/"]),
    ("mvecd", ["rtsp:/admin:hunter2@127.0.0.1:1/main"]),
    ("mvecd", ["--pasword=hunter2"]),
    ("mvec", ["estimate", "--block", "admin:hunter2@127.0.0.1:1/main"]),
    ("mvec", ["estimate", "--zone", "rtsp:/127.0.0.1:1/hunter2", "clip.mp4"]),
    ("mvec", ["watch", "admin:hunter2@127.0.0.1:1/main"]),
    ("mvec", ["rtsp://admin:hunter2@127.0.0.1:1/main"]),
    ("mvec", ["add", "rtsp://admin:hunter2@127.0.0.1:1/main", "cam"]),
    ("mvec", ["add", "cam", "block=8", "rtsp://admin:hunter2@127.0.0.1:1/main?a=b"]),
    ("mvec", ["add", "cam", "rtsp://127.0.0.1:1/main", "pasword=hunter2"]),
    ("mvec", ["watch", "rtsp://admin:hunter2@127.0.0.1:1/main"]),
    ("mvec", ["remove", "rtsp://admin:hunter2@127.0.0.1:1/main"]),
    ("mvec", ["estimate", "clip.mp4", "rtsp://admin:hunter2@127.0.0.1:1/main"]),
    ("mvec", ["estimate", "--block", "rtsp://admin:hunter2@127.0.0.1:1/main"]),
])
def test_a_slip_on_the_command_line_shows_no_secret(site, program, words):
    done = run(program, *words)
    assert done.returncode and done.stderr and "hunter2" not in done.stderr + site.output()


def test_a_token_is_not_a_records_stream(keep):
    server = keep(HttpCamera({"/hunter2/video": mjpeg()}))
    assert estimate("--count=1", server.url + "/hunter2/video")[0]["stream"] == server.url + "/***"
