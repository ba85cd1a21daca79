"""GStreamer's RTSP server on loopback, playing frames in a loop. It reads its settings from standard input, prints its
port, and ends when the input does."""
import itertools
import os
import pickle
import sys
import threading
import time

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

PAYLOADERS = {
    "h264": "video/x-h264,stream-format=byte-stream,alignment=au ! rtph264pay config-interval=-1 mtu=600",
    "hevc": "video/x-h265,stream-format=byte-stream,alignment=au ! rtph265pay config-interval=-1 mtu=600",
    "vp9": "video/x-vp9 ! rtpvp9pay mtu=600",
    "vp8": "video/x-vp8 ! rtpvp8pay mtu=600",
    "mpeg4": "video/mpeg,mpegversion=4,systemstream=false ! rtpmp4vpay config-interval=-1 mtu=600",
    "mpegts": "video/mpegts,packetsize=188,systemstream=true ! rtpmp2tpay",
    "mjpeg": "image/jpeg,width=128,height=96 ! rtpjpegpay",
}
AUDIO = "audiotestsrc is-live=true ! audio/x-raw,rate=8000,channels=1 ! mulawenc ! rtppcmupay name=pay0"


def play(source, settings, over):
    start = time.monotonic()
    for i, frame in enumerate(itertools.cycle(settings["frames"])):
        if over.wait(start + i / settings["rate"] - time.monotonic()):
            return
        source.emit("push-buffer", Gst.Buffer.new_wrapped(frame))


def on_media(factory, media, settings):
    over = threading.Event()
    media.connect("unprepared", lambda media: over.set())
    source = media.get_element().get_by_name("frames")
    source.connect("need-data", on_first_need, settings, over)


def on_first_need(source, length, settings, over):
    source.disconnect_by_func(on_first_need)
    threading.Thread(target=play, args=(source, settings, over), daemon=True).start()


def make_factory(settings):
    factory = GstRtspServer.RTSPMediaFactory()
    video = f"appsrc name=frames is-live=true do-timestamp=true format=time ! {PAYLOADERS[settings['codec']]}"
    factory.set_launch(f"( {AUDIO} {video} name=pay1 )" if settings["audio"] else f"( {video} name=pay0 )")
    factory.set_shared(settings["shared"])
    factory.connect("media-configure", on_media, settings)
    loopback = GstRtspServer.RTSPAddressPool()
    first = 20000 + os.getpid() % 100 * 100
    loopback.add_range("127.0.0.1", "127.0.0.1", first, first + 2000, 0)
    factory.set_address_pool(loopback)
    permissions = GstRtspServer.RTSPPermissions()
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role("viewer", permission, True)
    factory.set_permissions(permissions)
    return factory


def make_auth(settings):
    auth, viewer = GstRtspServer.RTSPAuth(), GstRtspServer.RTSPToken()
    viewer.set_string("media.factory.role", "viewer")
    if settings["certificate"]:
        auth.set_tls_certificate(Gio.TlsCertificate.new_from_files(*settings["certificate"]))
    if not settings["login"]:
        auth.set_default_token(viewer)
    elif settings["digest"]:
        auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
        auth.add_digest(*settings["login"], viewer)
    else:
        auth.add_basic(GstRtspServer.RTSPAuth.make_basic(*settings["login"]), viewer)
    return auth


def expire_sessions(server, seconds):
    def shorten(client, session):
        session.set_timeout(seconds)
        session.set_property("extra-timeout", 1)

    server.connect("client-connected", lambda server, client: client.connect("new-session", shorten))
    GLib.timeout_add(200, lambda: server.get_session_pool().cleanup() >= 0)


def main():
    settings = pickle.load(sys.stdin.buffer)
    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0", backlog=512)
    server.set_auth(make_auth(settings))
    server.get_mount_points().add_factory("/main", make_factory(settings))
    if settings["session_timeout"]:
        expire_sessions(server, settings["session_timeout"])
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    threading.Thread(target=GLib.MainLoop().run, daemon=True).start()
    sys.stdin.buffer.read()
    os._exit(0)


if __name__ == "__main__":
    main()
