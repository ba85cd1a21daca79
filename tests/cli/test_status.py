import json
import subprocess

from programs import BUILD, PATIENCE, mvec, wait_for
from protocol_client import Client
from terminal import Terminal

PICTURE = r"\x1b\[H\x1b\[J\x1b\[\?7l(.*?)\x1b\[\?7h"


def test_watch_shows_rates_and_outlasts_the_daemon(daemon, keep, clip):
    server = daemon("--realtime", "--loop", f"yard={clip}")
    terminal = keep(Terminal([BUILD / "mvec", "status", "--watch"]))
    heading, row = terminal.expect(PICTURE).splitlines()[-2:]
    assert heading.split()[:4] == ["NAME", "STATE", "FPS", "DROPS/S"] and row.split()[2:4] == ["-", "-"]
    wait_for(lambda: terminal.expect(PICTURE).splitlines()[-1].split()[:4] == ["yard", "running", "25", "0"])
    server.stop()
    terminal.expect("is mvecd running")
    daemon(f"hall={clip}")
    terminal.expect("hall +waiting")


def test_what_does_not_fit_is_counted_and_trouble_comes_first(daemon, keep, clip):
    server = daemon("--backend", "cpu", *(f"tape{i}={clip}" for i in range(20)), "lost=absent.mp4")
    wait_for(lambda: {stream["state"] for stream in server.status()["streams"]} == {"waiting", "failed"})
    lines = keep(Terminal([BUILD / "mvec", "status", "--watch"], rows=10)).expect(PICTURE).splitlines()
    assert [line.split()[0] for line in lines[3:]] == ["lost", "No", "tape0", "tape1", "tape2", "and"]
    assert len(lines) == 9 and lines[-1] == "and 17 more"


def test_into_a_pipe_watch_prints_plain_records(daemon, clip):
    daemon(f"yard={clip}")
    with subprocess.Popen([BUILD / "mvec", "status", "--watch", "--json"], stdout=subprocess.PIPE) as watch:
        assert [json.loads(watch.stdout.readline())["streams"][0]["name"] for _ in range(2)] == ["yard"] * 2
        watch.stdout.close()
        assert watch.wait(PATIENCE) != 0


def test_names_and_the_brief_status(daemon, clip):
    daemon(f"front door={clip}", f"yard={clip}")
    assert mvec("status", "--names").stdout == "front door\nyard\n"
    client = Client()
    full, brief = (client.request("status", brief=brief)["result"]["streams"][0] for brief in (False, True))
    assert set(full) - set(brief) == {"options"}
    assert client.request("status", brief="yes")["error"]["code"] == "bad_request"
