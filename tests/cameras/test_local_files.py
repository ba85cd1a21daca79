"""Nothing that a server sends makes the daemon open a local file."""
import ctypes
import os
import select
from pathlib import Path

import pytest

import footage
from programs import estimate, wait_for
from servers import HttpCamera, document

IN_OPEN = 0x20
HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n{}\n#EXT-X-ENDLIST\n"
DASH = """<?xml version="1.0"?><MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" mediaPresentationDuration="PT3S"
 profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet contentType="video">
<Representation id="1" mimeType="video/mp2t" bandwidth="1"><BaseURL>file://PATH</BaseURL></Representation>
</AdaptationSet></Period></MPD>"""
PAGES = {
    "segment.m3u8": HLS.format("#EXTINF:3,\nfile:PATH"),
    "bare-path.m3u8": HLS.format("#EXTINF:3,\nPATH"),
    "wrapped.m3u8": HLS.format("#EXTINF:3,\ncrypto+file:PATH"),
    "joined.m3u8": HLS.format("#EXTINF:3,\nconcat:PATH|PATH"),
    "part.m3u8": HLS.format("#EXTINF:3,\nsubfile,,start,0,end,0,,:PATH"),
    "key.m3u8": HLS.format('#EXT-X-KEY:METHOD=AES-128,URI="file:PATH"\n#EXTINF:3,\nabsent.ts'),
    "header.m3u8": HLS.format('#EXT-X-MAP:URI="file:PATH"\n#EXTINF:3,\nabsent.ts'),
    "variant.m3u8": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nfile:PATH\n",
    "list.ffconcat": "ffconcat version 1.0\nfile file:PATH\n",
    "relative.ffconcat": "ffconcat version 1.0\nfile private.ts\n",
    "manifest.mpd": DASH,
}


@pytest.mark.parametrize("verify", [True, False], ids=["verified", "unverified"])
@pytest.mark.parametrize("page", [*PAGES, "redirection"])
def test_a_server_cannot_point_at_a_local_file(site, keep, page, verify):
    private = Path("private.ts").resolve()
    private.write_bytes(footage.remux(footage.pan(), "h264", "mpegts"))
    libc = ctypes.CDLL(None)
    openings = keep(os.fdopen(libc.inotify_init()))
    assert libc.inotify_add_watch(openings.fileno(), bytes(private), IN_OPEN) > 0
    pages = {"/" + name: document(text.replace("PATH", str(private)).encode()) for name, text in PAGES.items()}
    server = keep(HttpCamera(pages | {"/redirection": lambda request: (302, {"Location": f"file:{private}"}, [])}))

    site.add(f"{server.url}/{page}", tls_verify=verify)
    wait_for(lambda: site.camera()["error"])
    assert server.requests and site.camera()["frames"] == 0
    assert not select.select([openings], [], [], 0)[0], "the file was opened"
    assert estimate(private) and select.select([openings], [], [], 0)[0], "an opening would not have been noticed"
