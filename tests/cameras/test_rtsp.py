"""RTSP's control connection: logins, transports, redirections and sessions."""
import itertools
import socket
import time

import pytest

from footage import assert_sound
from mediamtx import LOGIN, Mediamtx
from odd_camera import OddCamera, digest_guard, only_udp
from programs import estimate, mvec, wait_for
from servers import HttpCamera, RtspCamera, certificate, mjpeg

MD5 = 'Digest realm="a, \\"b\\"", nonce="{nonce}"'
SHA256 = 'Digest realm="yard", qop="auth,auth-int", algorithm=SHA-256, nonce="{nonce}", opaque="x"'


def assert_works(url, *flags):
    assert_sound(estimate("--count=3", *flags, url))


@pytest.mark.parametrize("challenges, accepted", [
    ([SHA256], "SHA-256"),
    ([MD5, SHA256], "SHA-256"),
    ([SHA256, MD5], "MD5"),
    ([f'Basic realm="yard", Negotiate, {MD5}, {SHA256}'], "SHA-256"),
    (['digest realm=yard,nonce="{nonce}",algorithm="sha-512-256",qop=auth'], "SHA-512-256"),
    ([SHA256.replace("256", "256-sess")], "SHA-256-sess"),
    ([MD5 + ', qop="auth-int"'], "MD5"),
    ([SHA256.replace("SHA-256", "SHA3-512"), 'Basic realm="yard"'], "Basic"),
], ids=["sha-256", "strongest", "only the weaker", "one header", "sha-512", "session", "auth-int", "unknown digest"])
def test_every_kind_of_challenge_is_answered(keep, challenges, accepted):
    assert_works(keep(OddCamera(guard=digest_guard(challenges, accepted))).url, "--user=admin", "--password=hunter2")


def test_a_wrong_password_is_not_sent_in_the_clear_nor_tried_more_than_needed(site, keep):
    camera = keep(OddCamera(guard=digest_guard([MD5, SHA256, 'Basic realm="yard"'], "MD5")))
    site.add(camera.url, user="admin", password="wrong")
    assert site.trouble() == "wrong user or password (401)"
    mvec("reload")
    wait_for(lambda: len(camera.requests) == 5 and site.camera()["retry_in"] and site.camera()["retry_in"] > 60)
    assert [request.headers.get("authorization", "")[:6] for request in camera.requests] == ["", "Digest", "Digest", "", "Digest"]


def test_a_missing_login_is_named(keep):
    assert "needs a user and a password" in mvec("estimate", keep(OddCamera(guard=digest_guard([MD5], "MD5"))).url,
                                                 status=1).stderr


@pytest.mark.parametrize("habits", [
    pytest.param(dict(guard=digest_guard([MD5], "MD5", extra=["Connection: close"])), id="hangs up after a refusal"),
    pytest.param(dict(on_OPTIONS=lambda request: (501, [])), id="no options"),
    pytest.param(dict(line_end="\n"), id="bare line feeds"),
    pytest.param(dict(channel=6), id="another channel"),
    pytest.param(dict(on_PLAY=lambda request: request.connection.server.play(request.connection)), id="no reply to play"),
    pytest.param(dict(edit=lambda packets: [b"\0$$\1\0RTSP stray\xff", *packets]), id="stray bytes"),
    pytest.param(dict(on_SETUP=lambda request: (200, [])), id="no transport header"),
    pytest.param(dict(host="::1"), id="ipv6"),
])
def test_a_sloppy_server_works(keep, habits):
    try:
        camera = keep(OddCamera(**habits))
    except OSError:
        pytest.skip("there is no IPv6")
    assert_works(camera.url, "--user=admin", "--password=hunter2")


@pytest.mark.parametrize("base, control, track", [
    (None, "track", "/main?a=1/track"),
    ("rtsp://192.0.2.1/inner/", "track", "rtsp://192.0.2.1/inner/track"),
    ("/other", "?track=1", "/other?track=1"),
    ("rtsp://192.0.2.1/inner/", "rtsp://192.0.2.2/video", "rtsp://192.0.2.2/video"),
    (None, "*", "/main?a=1"),
])
def test_a_track_is_named_as_the_camera_expects(keep, base, control, track):
    description = ("m=audio 0 RTP/AVP 0\na=control:sound\nm=video 0 RTP/AVP 96\n"
                   f"a=control:{control}\na=rtpmap:96 H264/90000\nm=application 0 RTP/AVP 107\na=control:events\n")
    camera = keep(OddCamera(on_DESCRIBE=lambda request: (200, [f"Content-Base: {base}"] * bool(base), description)))
    assert_works(camera.url + "?a=1")
    assert [request.uri.removeprefix(camera.url.removesuffix("/main")) for request in camera.asked("SETUP")] == [track]
    assert wait_for(lambda: camera.asked("TEARDOWN"))[0].headers["session"] == "77"


@pytest.mark.parametrize("refusal", [(461, []), (400, []), "hang up", (200, ["Transport: RTP/AVP;unicast;server_port=2-3"])])
def test_a_camera_that_offers_only_udp_works(site, keep, refusal):
    camera = keep(OddCamera(on_SETUP=only_udp(refusal)))
    assert_sound(site.add(camera.url).take(5))
    assert site.camera()["transport"] == "udp" and len(camera.asked("PLAY")) == 1


def test_a_transport_that_is_set_is_kept_to(keep):
    camera = keep(OddCamera(on_SETUP=only_udp()))
    assert "by the transport that is set" in mvec("estimate", "--transport=tcp", camera.url, status=1).stderr


def test_a_camera_that_agrees_to_tcp_and_sends_nothing_is_asked_for_udp(site, keep):
    def play(request):
        return None if request.connection.target else (201, [])

    assert_sound(site.add(keep(OddCamera(on_PLAY=play)).url, timeout=1).take(5))
    assert site.camera()["transport"] == "udp"


def test_a_camera_that_offers_only_multicast_works(site, keep):
    def set_up(request):
        if "multicast" not in request.headers["transport"]:
            return 461, []
        sender = request.connection.datagrams = socket.socket(type=socket.SOCK_DGRAM)
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
        request.connection.target = "239.255.0.7", camera.port
        return 200, [f"Transport: RTP/AVP;multicast;destination=239.255.0.7;port={camera.port}-{camera.port + 1}"]

    camera = keep(OddCamera(on_SETUP=set_up))
    assert_sound(site.add(camera.url).take(5))
    assert site.camera()["transport"] == "multicast"


def test_the_options_of_ffmpegs_client_are_obeyed(keep):
    camera = keep(OddCamera())
    assert_works(camera.url, *(f"--ffmpeg={each}" for each in ("rtsp_transport=udp", "user_agent=yard/1", "min_port=14000",
                                                               "max_port=14099")))
    request = camera.asked("SETUP")[0]
    assert request.headers["user-agent"] == "yard/1" and "client_port=140" in request.headers["transport"]
    assert "must be tcp, udp" in mvec("estimate", "--ffmpeg=rtsp_transport=post", camera.url, status=2).stderr


def test_rtsp_may_be_tunnelled_through_http(keep):
    assert_works(keep(RtspCamera()).url, "--ffmpeg=rtsp_transport=http")


@pytest.mark.parametrize("method", ["OPTIONS", "DESCRIBE", "SETUP", "PLAY"])
def test_a_redirection_on_the_same_host_keeps_the_login(keep, method):
    camera = keep(OddCamera(guard=digest_guard([SHA256], "SHA-256")))
    door = keep(OddCamera(**{"on_" + method: lambda request: (302, [f"Location: {camera.url}"])}))
    assert_works(door.url, "--user=admin", "--password=hunter2")


@pytest.mark.parametrize("to, cause", [("another host", "not given the login"), ("itself", "more than 5 times"),
                                       ("plain text", "without TLS"), ("a file", "not an RTSP URL")])
def test_a_redirection_gives_nothing_away(keep, to, cause):
    camera = keep(OddCamera(host="127.0.0.2", guard=digest_guard(['Basic realm="a"'], "Basic")))
    location = {"itself": "/main", "a file": "file:///etc/hostname"}.get(to, camera.url)
    door = keep(OddCamera(certificate=certificate("server") if to == "plain text" else None,
                          on_DESCRIBE=lambda request: (301, [f"Location: {location}"])))
    assert cause in mvec("estimate", "--user=admin", "--password=hunter2", "--tls-verify=no", door.url, status=1).stderr
    assert not any("authorization" in request.headers for request in camera.requests)


def test_a_session_is_kept_alive_in_the_way_that_the_camera_takes(site, keep):
    """It lists GET_PARAMETER and then refuses it, and changes its nonce."""
    def count(request):
        accepted.append(request.headers.get("session"))

    accepted, nonces = [], ["first"]
    camera = keep(OddCamera(session="77; timeout=1", guard=digest_guard([MD5], "MD5", nonce=lambda: nonces[-1]),
                            on_GET_PARAMETER=lambda request: (405, []), on_OPTIONS=count))
    client = site.add(camera.url, user="admin", password="hunter2")
    wait_for(lambda: accepted.count("77"))
    nonces.append("second")
    wait_for(lambda: accepted.count("77") >= 4)
    assert_sound(client.take(20))
    assert len(camera.asked("GET_PARAMETER")) == len(camera.asked("PLAY")) == 1


def test_a_servers_own_request_is_answered(site, keep):
    camera = keep(OddCamera(edit=lambda packets: [b"OPTIONS * RTSP/1.0\r\nCSeq: 9\r\n\r\n"] * (packets[0].frame == 3) + packets))
    assert_sound(site.add(camera.url).take(10))
    assert wait_for(lambda: camera.asked("RTSP/1.0"))[0].headers["cseq"] == "9"


def test_video_by_udp_outlasts_its_control_connection(keep):
    camera = keep(OddCamera(count=40, on_PLAY=lambda request: (200, ["Connection: close"]), stops_with_connection=False))
    assert estimate("--transport=udp", "--max-delay=60", camera.url)[-1]["frame"] == 39


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_gstreamer_keeps_a_session_that_it_would_otherwise_end(site, keep, transport):
    fields = site.add(keep(RtspCamera(session_timeout=1, audio=True)).url, transport=transport).take(4 * 25)
    assert_sound(fields)
    assert site.camera()["reconnections"] == 0


@pytest.mark.parametrize("codec, transport, path, methods", [
    ("h264", "tcp", "moved", ["basic"]), ("hevc", "udp", "main", ["digest"]), ("h264", "udp", "main", ["basic", "digest"])])
def test_mediamtx(site, keep, codec, transport, path, methods):
    server = keep(Mediamtx(codec, rtspAuthMethods=methods))
    client = site.add(server.url.replace("main", path), transport=transport, **LOGIN)
    assert_sound(client.take(20))
    assert (site.camera()["codec"], site.camera()["transport"], site.camera()["packets_lost"]) == (codec, transport, 0)
    mvec("remove", "cam")
    wait_for(lambda: "torn down by" in server.log())


@pytest.mark.slow
def test_mediamtx_keeps_a_session_and_gives_its_clock(site, keep):
    server = keep(Mediamtx(readTimeout="6s"))
    fields = site.add(server.url, transport="udp", **LOGIN).take(25 * 14)
    assert site.camera()["reconnections"] == 0 and "WAR" not in server.log()
    assert fields[-1]["capture_time"] == pytest.approx(fields[-1]["time"], abs=5)


def test_mediamtx_over_tls(keep):
    server = keep(Mediamtx(certificate=certificate("server")))
    assert_works(server.secure_url, "--ca-file=server.pem", *(f"--{key}={value}" for key, value in LOGIN.items()))


@pytest.mark.parametrize("step", ["video", "DESCRIBE", "OPTIONS"])
def test_a_camera_may_take_twice_the_timeout_to_wake(site, keep, step):
    camera = keep(OddCamera(wake=3) if step == "video" else OddCamera(**{"on_" + step: lambda request: time.sleep(3)}))
    assert_sound(site.add(camera.url, timeout=1.5).take(3))
    assert len(camera.asked("OPTIONS")) == (2 if step == "OPTIONS" else 1)


def test_a_web_camera_may_be_slow_to_wake_too(keep):
    def page(request):
        status, headers, body = mjpeg()(request)
        return status, headers, itertools.chain((time.sleep(3) or b"" for _ in range(1)), body)

    assert_works(keep(HttpCamera({"/": page})).url + "/", "--timeout=1.5")


@pytest.mark.parametrize("server, cause", [
    (lambda: HttpCamera({}), "does not speak RTSP|web server"),
    (lambda: OddCamera(description="m=audio 0 RTP/AVP 0\r\n"), "no video"),
    (lambda: OddCamera(on_DESCRIBE=lambda request: (453, [])), "too many clients"),
    (lambda: OddCamera(on_DESCRIBE=lambda request: (200, [], "x" * 70000)), "timed out"),
])
def test_what_is_not_a_working_camera_is_named(keep, server, cause):
    said = mvec("estimate", "--timeout=1", f"rtsp://127.0.0.1:{keep(server()).port}/main", status=1).stderr
    assert any(each in said for each in cause.split("|"))
