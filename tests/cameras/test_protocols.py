"""Each way to reach a camera, against a real server."""
import base64
import socket
import struct
import urllib.parse
from pathlib import Path

import pytest

import footage
from footage import assert_sound
from odd_camera import units
from programs import PATIENCE, estimate, mvec, needs_protocol, records, run, wait_for
from rtmp_login import RtmpLogin
from servers import HttpCamera, RtspCamera, Sender, document, free_port, hls, mjpeg, paced

AWKWARD = "p;a#s@s%41 w/o?r:d"


@pytest.mark.parametrize("transport", ["tcp", "udp"])
@pytest.mark.parametrize("codec", ["h264", "hevc", "mjpeg"])
def test_rtsp(site, keep, codec, transport):
    assert_sound(site.add(keep(RtspCamera(codec=codec)).url, transport=transport).take(10))
    sockets = {link.resolve().name for link in Path(f"/proc/{site.camera()['worker']}/fd").iterdir()}
    datagram_sockets = {f"socket:[{line.split()[9]}]" for line in Path("/proc/net/udp").read_text().splitlines()}
    assert bool(sockets & datagram_sockets) == (transport == "udp")


@pytest.mark.parametrize("digest", [False, True], ids=["basic", "digest"])
@pytest.mark.parametrize("given", ["by key", "in a file", "escaped in the URL", "as it is in the URL"])
def test_an_rtsp_login_may_hold_any_character(site, keep, digest, given):
    password = "p;a#s@s%w" if given == "as it is in the URL" else AWKWARD
    url = keep(RtspCamera(login=("admin", password), digest=digest)).url
    Path("secret").write_text(password + "\n")
    client = {
        "by key": lambda: site.add(url, user="admin", password=password),
        "in a file": lambda: site.add(url, user="admin", password_file="secret"),
        "escaped in the URL": lambda: site.add(url.replace("//", f"//admin:{urllib.parse.quote(password, safe='')}@")),
        "as it is in the URL": lambda: site.add(url.replace("//", f"//admin:{password}@")),
    }[given]()
    assert_sound(client.take(3))


@pytest.mark.parametrize("password", ["1234/abc", "p@ss/word"])
def test_a_login_that_looks_like_a_host_is_refused_with_advice_that_works(site, keep, password):
    url = keep(RtspCamera(login=("admin", password))).url
    for each in url, url.replace("127.0.0.1", "camera.invalid"):
        refusal = mvec("add", "unclear", each.replace("//", f"//admin:{password}@"), status=2).stderr
        assert "user and password" in refusal and "%2F" in refusal and password[-3:] + "@" not in refusal
    assert_sound(site.add(url.replace("//", f"//admin:{password.replace('/', '%2F')}@")).take(3))


@pytest.mark.parametrize("given", ["by key", "in the URL"])
def test_an_rtmp_login_arrives_unescaped(site, keep, given):
    server = keep(RtmpLogin("admin", password := "p@ss w%41:d"))
    if given == "by key":
        site.add(server.url, user="admin", password=password)
    else:
        site.add(server.url.replace("//", f"//admin:{urllib.parse.quote(password, safe='')}@"))
    assert server.accepted.wait(PATIENCE)


@pytest.mark.parametrize("password, cause", [("wrong", "wrong user or password"), ("a/b", "no '/'"), ("a" * 50, "49 bytes")])
def test_an_rtmp_login_that_fails_says_why(site, keep, password, cause):
    site.add(keep(RtmpLogin("admin", "a/b")).url, user="admin", password=password)
    assert cause in site.trouble()


@pytest.mark.parametrize("scheme", ["udp", "rtp"])
def test_only_the_address_that_is_named_is_listened_on(site, scheme):
    def addresses():
        bound = (line.split()[1].split(":") for line in Path("/proc/net/udp").read_text().splitlines()[1:])
        return {socket.inet_ntoa(bytes.fromhex(address)[::-1]) for address, number in bound if int(number, 16) == port}

    port = free_port(socket.SOCK_DGRAM)
    site.add(f"{scheme}://127.0.0.1:{port}")
    assert wait_for(addresses) == {"127.0.0.1"}
    assert "must be this machine's" in mvec("estimate", f"{scheme}://192.0.2.7:{port}", status=1).stderr


def test_an_http_login(site, keep):
    def page(request):
        if request.headers["Authorization"] == "Basic " + base64.b64encode(f"admin:{AWKWARD}".encode()).decode():
            return mjpeg()(request)
        return 401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0}, []

    assert_sound(site.add(keep(HttpCamera({"/": page})).url + "/", user="admin", password=AWKWARD).take(3))


@pytest.mark.parametrize("sent_to, read_from, how", [
    ("udp://127.0.0.1:{port}?pkt_size=1316&localaddr=127.0.0.1", "udp://127.0.0.1:{port}", ["mpegts"]),
    ("tcp://127.0.0.1:{port}?listen", "tcp://127.0.0.1:{port}", ["mpegts"]),
    ("rtmp://127.0.0.1:{port}/live/key", "rtmp://127.0.0.1:{port}/live/key", ["flv", "-listen", "1"]),
    ("srt://127.0.0.1:{port}?mode=listener&passphrase=0123456789", "srt://127.0.0.1:{port}?passphrase=0123456789", ["mpegts"]),
], ids=["udp", "tcp", "rtmp", "srt"])
def test_broadcast_protocols(site, keep, sent_to, read_from, how):
    needs_protocol(read_from)
    sender = keep(Sender(sent_to, *how))
    assert_sound(site.add(read_from.format(port=sender.port)).take(20))
    assert site.camera()["live"]


def test_a_live_playlist(site, keep):
    assert_sound(site.add(keep(HttpCamera(hls())).url + "/live.m3u8", max_delay=60).take(30))
    assert site.camera()["live"]


def test_a_file_on_a_web_server_is_a_file(keep):
    server = keep(HttpCamera({"/clip.mkv": document(footage.remux(footage.pan(), "h264", "matroska"))}))
    assert [field["frame"] for field in estimate(server.url + "/clip.mkv")] == list(range(1, footage.COUNT))


def test_estimate_reads_a_camera_until_it_ends(keep):
    server = keep(HttpCamera({"/": lambda request: (200, {"Content-Type": "multipart/x-mixed-replace"}, jpegs())}))

    def jpegs():
        yield from (jpeg for jpeg, _ in zip(paced(footage.pan("mjpeg")), range(5)))

    fields = estimate(server.url + "/")
    assert_sound(fields)
    assert fields[-1]["frame"] == 4


@pytest.mark.parametrize("url, cause", [("/dev/video63", "No such file"), ("v4l2:///dev/null", "Inappropriate ioctl")])
def test_a_device_that_is_not_there_is_waited_for(site, url, cause):
    site.add(url)
    assert cause in site.trouble() and site.camera()["live"]


def test_options_reach_ffmpeg(site, keep):
    camera = keep(HttpCamera({"/": mjpeg()}))
    site.add(camera.url + "/", **{"ffmpeg.user_agent": "yard/1", "ffmpeg.headers": r"X-A: 1\r\nX-B: 2"}).take(1)
    assert [camera.requests[0].headers[name] for name in ("User-Agent", "X-A", "X-B")] == ["yard/1", "1", "2"]


@pytest.mark.parametrize("option, cause", [
    ("protocol_whitelist=ALL", "cannot be set"), ("Protocol_WhiteList=ALL", "cannot be set"), ("safe=0", "cannot be set"),
    ("tls_verify=0", "use the keys tls_verify"), ("user_agnet=x", "no input option 'user_agnet'"),
])
def test_options_for_ffmpeg_cannot_widen_what_is_allowed(site, option, cause):
    assert cause in mvec("add", "cam", "http://127.0.0.1:1/", "ffmpeg." + option, status=2).stderr


@pytest.mark.parametrize("enhanced", [False, True], ids=["as reolink sends it", "enhanced"])
def test_hevc_in_flv_works_or_names_the_way_out(keep, enhanced):
    def tag(number, kind, body):
        body = (bytes([0x90 | kind]) + b"hvc1" + bytes(3 * kind) if enhanced else bytes([0x1c, kind, 0, 0, 0])) + body
        return struct.pack(">II3x", 9 << 24 | len(body), 40 * number << 8) + body + struct.pack(">I", 11 + len(body))

    frames = footage.pan("hevc", gop=1)
    movie = footage.remux(frames, "hevc", "mp4", "-movflags", "frag_keyframe+empty_moov")
    at = movie.index(b"hvcC")
    sent = [b"FLV\1\1\0\0\0\x09\0\0\0\0", tag(0, 0, movie[at + 4:at - 4 + int.from_bytes(movie[at - 4:at], "big")])]
    sent += [tag(i, 1, b"".join(struct.pack(">I", len(unit)) + unit for unit in units(frame))) for i, frame in enumerate(frames)]
    done = run("mvec", "estimate", "--json", "--count=5",
               keep(HttpCamera({"/flv": lambda request: (200, {}, paced(sent))})).url + "/flv")
    if done.returncode:
        assert "cannot read HEVC (H.265) in FLV; use the camera's RTSP URL" in done.stderr
    else:
        assert_sound(records(done.stdout))
