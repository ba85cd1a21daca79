"""Who may do what, with real users, who are known only by their numbers."""
import contextlib
import json
import os
import resource
import shutil
import signal
import stat
from pathlib import Path

import pytest

from programs import BUILD, Daemon, run
from protocol_client import Client
from users import ADMINS, ANOTHER, DAEMON, SOMEONE, VIEWERS, WATCHERS, acting_as_watcher
from waiting import freeze

CHANGES = [["add", "other", "clip.y4m"], ["remove", "yard"], ["reload"]]

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


@pytest.fixture(autouse=True)
def open_directory():
    """Others may have no way to the build."""
    os.chmod(".", 0o777)
    for program in ("mvec", "mvecd"):
        shutil.copy(BUILD / program, ".")


@pytest.fixture
def server(daemon, clip):
    return daemon("--socket-group", str(WATCHERS), "--admin-group", str(ADMINS), "--picture-group", str(VIEWERS), "--realtime",
                  "--loop", "yard=clip.y4m", executable="./mvecd", user=DAEMON, group=DAEMON, extra_groups=[WATCHERS])


def mvec_as(user, groups, *arguments):
    return run("mvec", *arguments, executable="./mvec", user=user, group=groups[0], extra_groups=groups[1:])


def test_a_stranger_cannot_connect(server):
    socket = os.stat("mvecd.sock")
    assert (stat.S_IMODE(socket.st_mode), socket.st_uid, socket.st_gid) == (0o660, DAEMON, WATCHERS)
    done = mvec_as(SOMEONE, [SOMEONE], "status")
    assert done.returncode == 1 and "Permission denied; are you in the socket's group?" in done.stderr


@pytest.mark.parametrize("groups", [[SOMEONE, WATCHERS], [WATCHERS, DAEMON, 0]], ids=["plain", "in the daemon's and root's"])
def test_a_watcher_may_look_and_not_touch(server, groups):
    assert len(mvec_as(SOMEONE, groups, "watch", "--count", "3").stdout.splitlines()) == 3
    before = json.loads(mvec_as(SOMEONE, groups, "status", "--json").stdout)["streams"]
    for change in CHANGES:
        done = mvec_as(SOMEONE, groups, *change)
        assert done.returncode == 1 and f"its admin_group may {change[0]}" in done.stderr
    assert [(stream["name"], stream["epoch"]) for stream in server.status()["streams"]] == [("yard", before[0]["epoch"])]
    assert "reloaded" not in server.log()


def test_a_watcher_is_told_so_and_may_submit_frames(server):
    with acting_as_watcher():
        client = Client()
    assert client.welcome["may_manage"] is False and Client().welcome["may_manage"] is True
    assert client.request("remove", name="yard")["error"]["code"] == "forbidden"
    assert "context" in client.request("open", width=16, height=16, slots=2)["result"]


@pytest.mark.parametrize("user, groups", [
    (0, [0]), (DAEMON, [DAEMON]), (SOMEONE, [ADMINS, WATCHERS]), (SOMEONE, [SOMEONE, WATCHERS, *range(62000, 62500), ADMINS]),
], ids=["root", "the daemon's user", "an admin by the main group", "an admin by one of many"])
def test_a_manager_may_change_the_streams(server, user, groups):
    assert [mvec_as(user, groups, *change).stderr for change in CHANGES] == [""] * 3
    assert [stream["name"] for stream in server.status()["streams"]] == ["other"]


def test_without_an_admin_group_no_group_manages(daemon):
    Path("mvecd.conf").write_text(f"[daemon]\nsocket_group = {WATCHERS}\n")
    daemon("--config", "mvecd.conf")
    assert "admin_group may reload" in mvec_as(SOMEONE, [WATCHERS, 0], "reload").stderr


def test_watchers_cannot_crowd_out_a_manager(server):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 2048:
        pytest.skip("the limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as crowd:
        for user, count, whose in (SOMEONE, 512, "this user"), (ANOTHER, 512 - 16, "the daemon"):
            with acting_as_watcher(user):
                for _ in range(count):
                    crowd.enter_context(contextlib.closing(Client()))
                bye = Client(greet=False).read()
                assert bye["code"] == "limit_reached" and bye["message"].startswith(whose + " is at its limit")
        freeze(server.process)  # so that it meets the rest in one burst
        with acting_as_watcher():
            for _ in range(40):
                crowd.enter_context(contextlib.closing(Client(greet=False)))
        manager = Client(greet=False)
        server.process.send_signal(signal.SIGCONT)
        assert manager.ask("hello", version=1)["result"]["may_manage"]


def test_a_group_that_the_daemon_is_not_in_is_named():
    refused = Daemon("--socket-group", str(WATCHERS), executable="./mvecd", user=DAEMON, group=DAEMON, extra_groups=[])
    assert refused.process.wait() == 1 and "the daemon's user must be in that group" in refused.log()
    assert not list(Path().glob("mvecd.sock*"))


@pytest.mark.parametrize("group, may_see", [(WATCHERS, False), (VIEWERS, True), (ADMINS, True)])
def test_pictures_are_a_right_of_their_own(server, group, may_see):
    groups = [SOMEONE, WATCHERS, group]
    done = mvec_as(SOMEONE, groups, "snapshot", "yard", "-o", "yard.jpg")
    assert (Path("yard.jpg").exists(), "its picture_group may see pictures" in done.stderr) == (may_see, not may_see)
    done = mvec_as(SOMEONE, groups, "watch", "--events", "--count=1", "--exec", 'echo "[$MVEC_PICTURE]"')
    assert done.returncode == 0 and ("events will have no pictures" in done.stderr) != may_see
    assert may_see or "[]" in done.stdout
    assert (mvec_as(SOMEONE, groups, "remove", "yard").returncode == 0) == (group == ADMINS)
