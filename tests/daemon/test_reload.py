"""A reload applies only the difference, and added streams outlive it and a restart."""
import json
import os
import shutil
import signal
import stat
from pathlib import Path

import pytest

from footage import assert_sound
from programs import mvec, run, wait_for
from protocol_client import Client
from servers import RtspCamera

STATE = Path("state/streams.json")


def configure(**streams):
    Path("mvecd.ini").write_text("".join(f"[stream {name}]\n{keys}\n" for name, keys in streams.items()))


def origins(server):
    return {stream["name"]: stream["origin"] for stream in server.status()["streams"]}


@pytest.mark.parametrize("by_signal", [False, True])
def test_only_the_difference_is_applied(daemon, keep, by_signal):
    url = "url = " + keep(RtspCamera(rate=5)).url
    configure(same=url, changed=url, removed=url)
    server = daemon("--config", "mvecd.ini")
    same, changed, removed = (Client().subscribe(name, delivery="lossless") for name in ("same", "changed", "removed"))
    before, old = same.take(2), changed.take(1)[0]
    configure(new=url, changed=url + "\nblock = 8\ntimeout = 9", same=url + " ; a comment, and a default spelt out\nblock = 16")
    if by_signal:
        server.process.send_signal(signal.SIGHUP)
    else:
        assert mvec("reload").stdout == "new: added\nchanged: started again\nremoved: removed\n"
    assert removed.until("end")[-1]["state"] == "removed"
    assert changed.take_until(lambda field: field["block"] == 8)[-1]["epoch"] > old["epoch"]
    assert set(origins(server)) == {"same", "changed", "new"}
    latest = server.stream("same")["frames"]
    fields = before + same.take_until(lambda field: field["frame"] > latest)
    assert [(field["epoch"], field["frame"]) for field in fields] == [
        (before[0]["epoch"], before[0]["frame"] + i) for i in range(len(fields))]
    assert mvec("reload").stdout == "Nothing has changed.\n"


def test_a_bad_file_leaves_the_running_config_in_force(daemon, clip):
    configure(yard="url = clip.y4m")
    server = daemon("--config", "mvecd.ini")
    before = server.wait_for_state("yard", "waiting")
    configure(gate="url = clip.y4m", hall="url = clip.y4m\nblock = 7")
    assert mvec("reload", status=1).stderr == "mvecd.ini:5: block must be 1|2|4|8|16|32|64, not '7'\n"
    os.remove("mvecd.ini")
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "No such file or directory; the running config stays in force" in server.log())
    assert Client().request("reload")["error"]["code"] == "bad_config"
    assert server.status()["streams"] == [before]


def test_what_needs_a_restart_is_said(daemon):
    configure()
    server = daemon("--config", "mvecd.ini")
    Path("mvecd.ini").write_text("[daemon]\nbackend = scalar")
    assert mvec("reload").stdout == "backend: takes effect when the daemon is restarted\n"
    assert server.status()["backend"] != "scalar"


def test_password_files_are_read_again(daemon, keep):
    url = keep(RtspCamera(login=("admin", "right"))).url
    Path("secret").write_text("wrong\n")
    configure(configured=f"url = {url}\nuser = admin\npassword_file = secret")
    server = daemon("--config", "mvecd.ini")
    mvec("add", "added", url, "user=admin", "password_file=secret")
    for name in origins(server):
        assert "401" in server.wait_for_state(name, "retrying")["error"]
    Path("secret").write_bytes(b"\xef\xbb\xbfright\r\n")
    mvec("reload")
    for name in ("configured", "added"):
        assert_sound(Client().subscribe(name).take(2))


def test_added_streams_survive_a_reload_and_a_restart(daemon, clip):
    configure(yard="url = clip.y4m")
    arguments = "--config", "mvecd.ini", "--state-directory", "state", "gate=clip.y4m"
    server = daemon(*arguments)
    mvec("add", "hall", "rtsp://127.0.0.1:1/main", "block=8", "user=admin", "password=hunter2", "ffmpeg.user_agent=x")
    mvec("add", "gone", clip)
    mvec("remove", "gone")
    hall = server.stream("hall")
    mvec("reload")
    assert server.stream("hall")["epoch"] == hall["epoch"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (STATE.parent, STATE)] == [0o700, 0o600]
    server.process.kill()
    server.process.wait()
    server = daemon(*arguments)
    assert origins(server) == {"gate": "command_line", "yard": "config", "hall": "added"}
    assert server.stream("hall")["options"] == hall["options"]


def test_the_config_takes_over_an_added_stream_of_the_same_name(daemon, clip):
    configure()
    server = daemon("--config", "mvecd.ini", "--state-directory", "state")
    mvec("add", "yard", clip)
    configure(yard="url = clip.y4m")
    mvec("reload")
    assert origins(server) == {"yard": "config"} and json.loads(STATE.read_text())["streams"] == []


def test_version_1_of_the_state_opens(daemon, clip):
    STATE.parent.mkdir()
    STATE.write_text('{"version": 1, "streams": [{"name": "yard", "url": "clip.y4m", "options": {"block": 8, "loop": "yes"}},'
                     '{"name": "odd", "url": "clip.y4m", "options": {"from_a_later_release": 1}}]}')
    server = daemon(env=os.environ | {"STATE_DIRECTORY": "state"})
    assert [server.stream("yard")["options"][key] for key in ("block", "loop")] == [8, True]
    assert "unknown option" in server.wait_for_state("odd", "failed")["error"]
    mvec("remove", "yard")
    assert [stream["name"] for stream in json.loads(STATE.read_text())["streams"]] == ["odd"]


def test_the_state_is_replaced_whole_or_not_at_all(daemon, clip):
    server = daemon("--state-directory", "state")
    mvec("add", "yard", clip)
    with STATE.open() as old:
        mvec("add", "gate", clip)
        assert len(json.load(old)["streams"]) == 1
    saved = STATE.read_text()
    os.mkdir("state/streams.json.new")
    assert "cannot save the streams" in mvec("add", "hall", clip, status=1).stderr
    assert "cannot save the streams" in mvec("remove", "yard", status=1).stderr
    assert list(origins(server)) == ["yard", "gate"] and STATE.read_text() == saved


@pytest.mark.parametrize("text, cause", [('{"version": 2}', "a later release wrote it"), ('{"a": hunter2', "line 1 is not JSON")])
def test_a_state_that_cannot_be_read_is_left_alone(text, cause):
    STATE.parent.mkdir()
    STATE.write_text(text)
    done = run("mvecd", "--state-directory", "state")
    assert done.returncode == 1 and f"{STATE}: {cause}" in done.stderr and "hunter2" not in done.stderr
    assert STATE.read_text() == text


def test_two_daemons_cannot_share_a_state(daemon):
    daemon("--state-directory", "state")
    assert "another daemon" in run("mvecd", "--socket", "other.sock", "--state-directory", "state").stderr


@pytest.mark.parametrize("nothing", ["", "\ufeff \r\n"])
def test_an_emptied_config_changes_nothing(daemon, clip, nothing):
    configure(yard=f"url = {clip}")
    server = daemon("--config", "mvecd.ini")
    Path("mvecd.ini").write_text(nothing)
    assert "it is empty" in mvec("reload", status=1).stderr and origins(server) == {"yard": "config"}
    Path("mvecd.ini").write_text("# no streams\n")
    assert mvec("reload").stdout == "yard: removed\n"


def test_a_config_that_was_always_empty_can_be_reloaded(daemon):
    configure()
    daemon("--config", "mvecd.ini")
    assert mvec("reload").stdout == "Nothing has changed.\n"


@pytest.mark.parametrize("made_again", [True, False])
def test_a_state_directory_may_be_deleted(daemon, clip, made_again):
    daemon("--state-directory", "state")
    mvec("add", "yard", clip)
    shutil.rmtree("state")
    if made_again:
        os.mkdir("state")
    mvec("add", "gate", clip)
    assert [stream["name"] for stream in json.loads(STATE.read_text())["streams"]] == ["yard", "gate"]
    assert "another daemon" in run("mvecd", "--socket=other.sock", "--state-directory=state").stderr


def test_a_leftover_draft_does_not_hide_why_saving_fails(daemon, clip):
    os.mkdir("state")
    Path("state/streams.json.new").touch()
    os.chmod("state", 0o500)
    daemon("--state-directory", "state", launcher=["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else [])
    assert "Permission denied" in mvec("add", "yard", clip, status=1).stderr


def test_a_wholly_masked_zone_is_refused_unless_it_was_stored(daemon, clip):
    options = {"zone.gate": "0,0 1,0 1,1", "mask.all": "0,0 1,0 1,1 0,1"}
    os.mkdir("state")
    STATE.write_text(json.dumps({"version": 1, "streams": [{"name": "yard", "url": clip, "options": options}]}))
    daemon("--state-directory", "state")
    assert len(mvec("watch", "yard").stdout.splitlines()) == 11
    assert "cover all of zone" in mvec("add", "gate", clip, *map("=".join, options.items()), status=2).stderr


def test_a_files_name_that_is_not_utf8_is_named_as_the_cause(daemon):
    daemon()
    assert "file's name is not UTF-8" in mvec("add", "yard", b"caf\xe9.mp4", status=2).stderr
