"""The config file, as people write it."""
import os
import re
from pathlib import Path

import pytest

from footage import assert_sound
from programs import run
from protocol_client import Client
from servers import RtspCamera

CLEAN = """[daemon]
backend = scalar

[defaults]
block = 8
max_fps = 2.5

[stream yard]
url = clip.y4m
method = full

[stream front door]
url = rtsp://127.0.0.1:1/main
block = 32
"""


def check(text, *arguments):
    Path("mvecd.ini").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run("mvecd", "--check", "--config", "mvecd.ini", *arguments)


def settings(server):
    status = server.status()
    return status["backend"], [(stream["name"], stream["url"], stream["origin"],
                                *(stream["options"][key] for key in ("block", "max_fps", "method")))
                               for stream in status["streams"]]


@pytest.mark.parametrize("text", [
    pytest.param(CLEAN, id="clean"),
    pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="BOM and CRLF"),
    pytest.param(CLEAN.rstrip(), id="no last newline"),
    pytest.param(re.sub(r"(?m)^\[?\w+", lambda word: word[0].upper(), CLEAN), id="capitals"),
    pytest.param(re.sub(r"(?m)^", " \t ", CLEAN).replace("\n", "  \n"), id="indented"),
    pytest.param(re.sub(r"= (.*)", r'= "\1"', CLEAN).replace("front door", "'front door'"), id="quoted"),
    pytest.param(CLEAN.replace(" = ", "=").replace("max_fps", "max-fps"), id="tight"),
    pytest.param("# cameras\n" + CLEAN.replace("\n", " ; why\n"), id="comments"),
    pytest.param("\n\n".join(CLEAN.split("\n\n")[i] for i in (2, 3, 1, 0)), id="defaults last"),
])
def test_a_file_means_the_same_however_it_is_typed(daemon, clip, text):
    assert check(text).stdout == "No mistakes; 2 streams.\n" and not Path("mvecd.sock").exists()
    assert settings(daemon("--config", "mvecd.ini")) == ("scalar", [
        ("yard", "clip.y4m", "config", 8, 2.5, "full"), ("front door", "rtsp://127.0.0.1:1/main", "config", 32, 2.5, "pyramid")])


@pytest.mark.parametrize("typed, password", [
    ("a;b#c@d%41", "a;b#c@d%41"), (";start", ";start"), ("#1", "#1"), ('" a ; b " ; why', " a ; b "),
    ("it's=\"so\"", "it's=\"so\""), ("'\xa0a'", "\xa0a"),
])
def test_a_password_needs_no_escaping(daemon, keep, typed, password):
    camera = keep(RtspCamera(login=("admin", password), digest=True))
    check(f"[stream cam]\nurl = {camera.url}\nuser = admin\npassword = {typed}\n")
    daemon("--config", "mvecd.ini")
    assert_sound(Client().subscribe("cam").take(2))


@pytest.mark.parametrize("typed, url", [
    ('"cam #1.mp4" # yard', "cam #1.mp4"), ("a.mp4 #yard", "a.mp4"), ("a.mp4 ; was b.mp4", "a.mp4"), ("pipe # a FIFO.", "pipe"),
    ("rtsp://127.0.0.1:1/main #yard", "rtsp://127.0.0.1:1/main"), ('"“a”.mp4"', "“a”.mp4"), ("./~/a.mp4", "./~/a.mp4"),
    ("pipe ; fed by feed.sh", "pipe"), ("pipe # see docs/cameras.md", "pipe"), ("a.mp4 # 12.5 fps", "a.mp4"),
])
def test_what_is_clear_is_taken_as_it_stands(daemon, typed, url):
    check(f"[stream a]\nurl = {typed}\n")
    assert daemon("--config", "mvecd.ini").stream("a")["url"] == url


def test_a_comment_that_completes_a_files_name_is_a_mistake():
    Path("cam # front door.mp4").touch()
    assert "may be a comment or part of the value" in check("[stream a]\nurl = cam # front door.mp4\n").stderr


def test_a_zone_of_which_a_little_is_left_is_no_mistake():
    masks = "mask.a = 0,0 0.5,0 0.5,1 0,1\nmask.b = 0.51,0 1,0 1,1 0.51,1"
    assert check(f"[stream a]\nurl = a\nzone.wire = 0,0.5 1,0.5 1,0.501\n{masks}").returncode == 0


def test_long_urls_and_names_stay_whole(daemon):
    url, name = "http://127.0.0.1:1" + "/live" * 800, "é" * 64
    check(f"[stream {name}]\nurl = {url}\n")
    assert daemon("--config", "mvecd.ini").stream(name)["url"] == url


def test_flags_override_defaults_but_not_a_streams_own(daemon, clip):
    check(CLEAN)
    backend, streams = settings(daemon("--config", "mvecd.ini", "--block", "4", "--backend", "cpu", "gate=" + clip))
    assert (backend, [stream[2:5] for stream in streams]) == ("cpu", [
        ("command_line", 4, 2.5), ("config", 4, 2.5), ("config", 32, 2.5)])


def test_paths_start_at_the_configs_directory(daemon, clip):
    os.mkdir("etc")
    os.rename(clip, "etc/yard.y4m")
    Path("etc/secret").write_text("x")
    Path("etc/mvecd.ini").write_text("[daemon]\nsocket = other.sock\nstate_directory = state\n"
                                     "[stream yard]\nurl = yard.y4m\n[defaults]\npassword_file = secret\n")
    daemon("--config", "etc/mvecd.ini")
    assert len(run("mvec", "watch", "--json", "--socket", "etc/other.sock").stdout.splitlines()) == 11
    assert Path("etc/state").is_dir()


@pytest.mark.parametrize("text, message", [
    ("[stream a]\nurl = a.mp4\nblok = 8", "3: unknown key 'blok'; did you mean 'block'?"),
    ("[stream a]\nulr = a.mp4", "2: unknown key 'ulr'; did you mean 'url'?"),
    ("[daemon]\n\nsockte = a", "3: unknown key 'sockte'; did you mean 'socket'?"),
    ("[default]", "1: unknown section 'default'; did you mean 'defaults'?"),
    ("[fleet]", "1: unknown section 'fleet' (the sections are"),
    ("[daemon]\r\nblock = 8", "2: block belongs in [defaults] or in [stream NAME]"),
    ("[defaults]\nsocket = a", "2: socket belongs in [daemon]"),
    ("url = a.mp4", "1: url belongs in [stream NAME]"),
    ("[defaults]\nblock = 7", "2: block must be 1|2|4|8|16|32|64, not '7'"),
    ("[defaults]\ntimeout =", "2: timeout must be a number from 0.1 to 3600, not ''"),
    ("[daemon]\nbackend = gpu", "2: backend must be"),
    ("[defaults]\nblock = 8\nBlock = 4", "3: block is already on line 2"),
    ("[stream a]\nurl = a\n[stream a]\nurl = b", "3: [stream a] is already on line 1"),
    ("[stream a]\n[stream b]\nurl = b", "1: stream 'a' has no url"),
    ("[stream]", "1: expected [stream NAME]"),
    ("[stream a", "1: a section's title must end with ']'"),
    ("[stream a]\nurl", "2: expected KEY = VALUE"),
    ("[stream a]\nrtsp://admin:hunter2@camera/main?a=b", "2: unknown key"),
    ("[stream a]\nurl = a\npassword hunter2", "3: expected KEY = VALUE"),
    ("[stream a]\nurl = a\npassword hunter2=", "3: unknown key"),
    ("[stream a]\nurl = gopher://admin:hunter2@camera", "2: a URL's scheme must be one of"),
    ("[stream a]\nurl = a\nmethod = full\nrange = 100", "1: stream 'a': range must be"),
    ("[defaults]\npassword = hunter2 ;x", "2: a ';' or '#' here may be a comment or part of the value"),
    ("[stream a]\nurl = /x/cam #1.mp4", "2: a ';' or '#' here may be"),
    ("[stream a]\nurl = /x/cam # 1.mp4", "2: a ';' or '#' here may be"),
    ("[stream a]\nurl = rtsp://admin:a #hunter2@camera", "2: a ';' or '#' here may be"),
    *((f"[stream a]\nurl = {url}", "2: a ';' or '#' here may be") for url in (
        "2024.01.05 # 1.mp4", "/x/Camera # 1/clip", "/x/St.Mary # 2/cam.mp4", "http://camera/cam #1.mp4",
        "rtsp://admin:p@w #hunter2@camera")),
    ("[stream a]\nurl = ${CAMERA_URL}", "2: '$' is not expanded"),
    ("[stream a]\nurl = a\nzone.z = 0,0 0.2,0 0,1\nmask.a = 0,0 0.5,0 0.5,1 0,1", "1: stream 'a': the masks cover all of zone"),
    ("[stream a]\nurl = a\nmask.a = 0,0 1,0 1,1 0,1", "1: stream 'a': the masks cover the whole frame"),
    ("[daemon]\nstate_directory = /srv/site #2", "2: a ';' or '#' here may be"),
    ("[defaults]\nuser = guard #2", "2: a ';' or '#' here may be"),
    ("[defaults]\nzone.a = 0,0 1,0 1,1 ; 0,1", "2: a ';' or '#' here may be"),
    ("[defaults]\npassword = “hunter2”", "2: retype the curly quotes"),
    ("[stream a]\nurl = ‘rtsp://admin:hunter2@camera’", "2: retype the curly quotes"),
    ("[stream „front door“]", "1: retype the curly quotes"),
    ("[stream a]\nurl = ~/a.mp4", "2: '~' is not expanded"),
    ("[defaults]\nca_file = \"~me/a.pem\"", "2: '~' is not expanded"),
    ("[daemon]\nsocket = $HOME/a.sock", "2: '$' is not expanded"),
    ("[stream a]\nurl = a\nzone.gate = 0.2,0.2 0.4,0.2 0.4,0.4\nmask.a = 0.2,0.2 0.4,0.2 0.4,0.4",
     "1: stream 'a': the masks cover all of zone 'gate'"),
    ("[defaults]\nmask.a = 0,0 1,0 1,1\nmask.b = 0,0 1,1 0,1\n[stream a]\nurl = a\nzone.gate = 0.1,0.3 0.9,0.2 0.5,0.9",
     "4: stream 'a': the masks cover all of zone 'gate'"),
    ("[defaults]\npassword = 'hunter2", "2: a quote is not closed"),
    ("[daemon]\n\nadmin_group = no-such-group", "3: there is no group named 'no-such-group'"),
    ("[defaults]\nmetrics = 9810", "2: metrics belongs in [daemon]"),
    ("[defaults]\npassword_credential = a\npassword = hunter2", "3: give only one of"),
    ("[defaults]\npassword = hunter2\npassword_file = a", "3: give only one of password, password_file and password_credential"),
    ("[stream a]\nurl = rtsp://a:hunter2@camera\npassword = b", "3: the url has a password already"),
    ("[stream a]\nurl = rtsp://camera\nuser = a\npassword_file = gone", "4: password_file"),
    ("[defaults]\nffmpeg.protocol_whitelist = ALL", "2: ffmpeg.protocol_whitelist cannot be set"),
    pytest.param("[stream a]\nurl = " + "a" * 9000, "2: a line can be at most 8192 bytes long", id="long line"),
])
def test_a_mistake_gives_file_line_and_cause(text, message):
    done = check(text)
    assert done.returncode == 1 and done.stderr.startswith("mvecd.ini:" + message) and "hunter2" not in done.stderr
    assert run("mvecd", "--config", "mvecd.ini").stderr == done.stderr


@pytest.mark.parametrize("line", [
    "url =\xa0rtsp://camera", "password = hunter2\xa0", "user = \xa0", "block\xa0= 8", "\xa0\xa0block = 8", "\xa0; note",
    "zone.a = 0,0\xa01,0 1,1", "[stream\xa0b]",
])
def test_a_no_break_space_is_named(line):
    done = check(f"[stream a]\n{line}\nurl = a")
    assert done.stderr.startswith("mvecd.ini:2: ") and done.stderr.endswith("(the line has a no-break space)\n")


def test_a_no_break_space_within_a_name_or_comment_is_text():
    assert check("[stream a\xa0b]\nurl = a\xa0b.mp4 ;\xa0note\n").returncode == 0
    assert "no-break" not in check("[stream a]\n;\xa0note\nblock = 7").stderr


@pytest.mark.parametrize("path, cause", [
    ("missing.ini", "No such file"), (".", "not a regular file"), ("/dev/zero", "not a regular file"),
])
def test_a_file_that_cannot_be_read_is_named(path, cause):
    done = run("mvecd", "--check", "--config", path)
    assert done.returncode == 1 and done.stderr.startswith(path + ": ") and cause in done.stderr
