"""mvec web, over HTTP."""
import json
import os
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

import numbered
from programs import PATIENCE, SOURCE, mvec, wait_for
from servers import RtspCamera
from web import Web

CAMERA = "--realtime", "--loop"
PATHS = "status", "stream?name=yard", "picture?name=yard", "events", "places", "event-picture?id=1", "nothing"


def picture_of(web, name, **query):
    facts, file = web.fetch("picture", name=name, **query).split(b"\n", 1)
    return json.loads(facts), file


def states(web):
    return {stream["name"]: stream["state"] for stream in web.get("status")["streams"]}


def test_nothing_but_the_page_itself_is_served_without_the_token(daemon, keep, clip):
    server = daemon(*CAMERA, f"yard={clip}")
    web = keep(Web())
    assert web.origin.startswith("http://127.0.0.1:") and len(web.token) == 32 and web.token not in web.log()
    for given in None, "", "Bearer ", f"Bearer {web.token[:-1]}", f"Bearer {web.token}0", f"Bearer {web.token[::-1]}", web.token:
        assert {web.send(f"/api/{path}", Authorization=given, Cookie=f"token={web.token}").status for path in PATHS} == {401}
        assert web.send(f"/api/remove?token={web.token}", '{"name": "yard"}', Authorization=given).status == 401
    assert server.stream("yard")
    for file in (SOURCE / "src/web/page").iterdir():
        response = web.send("/" + file.name.replace("index.html", ""), Authorization=None)
        assert response.content == file.read_bytes() and "default-src 'self'" in response.getheader("Content-Security-Policy")
    assert [web.send(path).status for path in ("/../token", "/token", "/history.sqlite")] == [404] * 3
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("web").iterdir()} == {0o600}


def test_other_sites_and_other_names_are_refused_even_with_the_token(daemon, keep, clip):
    server = daemon(*CAMERA, f"yard={clip}")
    web = keep(Web("--host", "cameras.example,nvr"))
    for host, status in [("localhost", 200), ("[::1]", 200), ("192.0.2.7", 200), ("Cameras.Example", 200), ("nvr", 200),
                         ("rebound.example", 403), ("127.0.0.1.rebound.example", 403), ("localhost.example", 403), ("", 403)]:
        assert [web.send(path, Host=f"{host}:{web.port}").status for path in ("/", "/api/status")] == [status] * 2, host
    for origin in "http://other.example", "null", "http://127.0.0.1:1":
        assert web.send("/api/remove", '{"name": "yard"}', Origin=origin).status == 403
    preflight = web.send("/api/remove", method="OPTIONS")
    assert preflight.status == 405 and not preflight.getheader("Access-Control-Allow-Origin")
    assert web.send("/api/remove?name=yard").status == 405 and server.stream("yard")
    assert web.send("/api/remove", '{"name": "yard"}', Origin=web.origin).status == 200


def test_a_bad_request_is_refused_with_its_cause(daemon, keep, clip):
    server = daemon(*CAMERA, f"yard={clip}")
    web = keep(Web())
    assert [web.send("/api/set", body).status for body in ("", "[]", "{", b'{"name": "\xff"}')] == [400] * 4
    assert web.send("/api/set", "", **{"Content-Length": "70000"}).status == 413
    assert "corners" in web.post("set", 409, name="yard", options={"zone.a": "0,0 1,1"})["error"]
    assert "no stream named" in web.post("remove", 404, name="hall")["error"]
    web.post("set", name="yard", options={}, request="remove")
    assert server.stream("yard") and web.send("/api/picture?name=%ff").status == 503
    assert web.get("events", before="x", until="1e999", name="'")["events"] == []


def test_a_live_picture_comes_with_its_arrows_and_objects(daemon, keep):
    def picture_of_the_square():
        facts, file = picture_of(web, "yard", motion=1, width=160)
        motion = facts.get("motion")
        return motion and motion["objects"] and [6, 0] in [arrow[2:] for arrow in motion["arrows"]] and (facts, file)

    daemon(*CAMERA, *numbered.FLAGS, "yard=" + numbered.write()).wait_for_state("yard", "running")
    web = keep(Web())
    facts, file = wait_for(picture_of_the_square)
    assert numbered.number_in(file) == facts["frame"] % numbered.PERIOD and numbered.decode(file).shape == (96, 160, 3)
    wait_for(lambda: web.get("status")["streams"][0]["moving"] == ["all"])
    assert wait_for(lambda: web.get("status")["streams"][0]["last_event"]) > 0


def test_passwords_reach_neither_the_page_nor_a_command_line(daemon, keep):
    camera = keep(RtspCamera(login=("viewer", "hunter2")))
    silent = keep(socket.create_server(("127.0.0.1", 0)))
    daemon()
    web = keep(Web())
    web.post("add", name="yard", url=camera.url, options={"user": "viewer", "password": "hunter2"})
    web.post("add", name="hall", url=camera.url.replace("//", "//viewer:hunter3@") + "?token=hunter4")
    wait_for(lambda: states(web) == {"yard": "running", "hall": "retrying"})
    report = web.post("probe", url=camera.url + "?token=hunter4", user="viewer", password="hunter3")
    assert not report["ok"] and report["advice"] and "hunter" not in str(report)
    assert not any(b"hunter" in web.send(f"/api/{path}").content for path in ("status", "stream?name=yard", "picture?name=hall"))
    with socket.create_connection(("127.0.0.1", web.port)) as asking:
        body = json.dumps({"url": f"rtsp://a:hunter3@127.0.0.1:{silent.getsockname()[1]}/", "password": "hunter2"})
        asking.sendall(f"POST /api/probe HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {web.token}\r\n"
                       f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        with silent.accept()[0]:
            line = subprocess.check_output(["ps", "-o", "args=", "--ppid", str(web.process.pid)], text=True)
            web.close()
    assert "probe" in line and "hunter" not in line + web.log()


def test_it_waits_for_a_daemon_that_is_away(daemon, keep, clip):
    web = keep(Web())
    assert b"is mvecd running" in web.send("/api/status").content and web.get("events")["events"] == []
    daemon(f"yard={clip}").wait_for_state("yard", "waiting")
    wait_for(lambda: "connected to the daemon" in web.log())
    assert states(web) == {"yard": "waiting"} and "motion" not in picture_of(web, "yard")[0]
    assert len(mvec("watch").stdout.splitlines()) == 11


def test_with_no_daemon_it_starts_its_own_which_keeps_the_zones_of_its_inputs(keep, monkeypatch):
    def own_daemon():
        return int(subprocess.check_output(["pgrep", "--parent", str(web.process.pid)]))

    def is_running(process):
        return subprocess.run(["ps", "-o", "stat=", str(process)], capture_output=True, text=True).stdout[:1] not in ("", "Z")

    monkeypatch.setenv("XDG_RUNTIME_DIR", ".")
    inputs = os.path.relpath(numbered.write("my clip.mp4")), "my clip.mp4", "rtsp://me:hunter2@127.0.0.1:1/main"
    web = keep(Web(*inputs))
    wait_for(lambda: states(web) == {"my clip": "running", "my clip 2": "running", "127.0.0.1:1": "retrying"})
    assert web.post("set", name="my clip", options={"zone.gate": "0,0 1,0 1,1"})["until"] is None
    wait_for(web.history)
    assert "another program is using" in mvec("web", "--listen=0", "--state-directory=web", status=1).stderr
    process, token = own_daemon(), web.token
    web.close()
    assert not is_running(process) and not list(Path().glob("mvec-*"))

    web = keep(Web(*inputs))
    assert web.token == token and list(web.get("stream", name="my clip")["options"]["zone"]) == ["gate"]
    process = own_daemon()
    web.process.kill()
    web.process.wait()
    wait_for(lambda: not is_running(process))

    web = keep(Web("my clip.mp4"))
    assert list(states(web)) == ["my clip"]
    os.kill(own_daemon(), signal.SIGKILL)
    assert web.process.wait(PATIENCE) == 1 and "its own daemon has stopped" in web.log()


def test_inputs_go_to_a_daemon_that_is_running(daemon, keep, clip):
    server = daemon()
    keep(Web("clip.y4m"))
    assert server.wait_for_state("clip", "running")["url"] == clip


@pytest.mark.parametrize("arguments, status, cause", [
    (["--listen=everywhere"], 2, "--listen must be a port"), (["--history-days=0"], 2, "above 0"), (["-"], 2, "standard input"),
    (["--listen=192.0.2.1:9811"], 1, "cannot listen on 192.0.2.1:9811"),
    (["--state-directory=/dev/null/a"], 1, "Not a directory"), (["--state-directory=weak"], 1, "at least 16 letters")])
def test_a_mistake_is_named(keep, arguments, status, cause):
    keep(Web(directory="weak")).close()
    Path("weak/token").write_text("secret\n")
    assert cause in mvec("web", "--listen=0", "--state-directory=web", *arguments, status=status).stderr
