"""A worker that crashes or hangs: who is blamed, and what the others lose."""
import os
import re
import signal
from pathlib import Path

import pytest

import footage
from programs import BULKY, estimate, motion, mvec, preloading, wait_for
from protocol_client import Client, fields
from servers import HttpCamera, RtspCamera

CAUSES = {"crash": ("crashed with SIGSEGV", "exited with status"),  # the latter under a sanitizer
          "hang": ("hung",), "vanish": ("was killed by SIGKILL",), "babble": ("sent a message that makes no sense",)}
PATIENT = {"timeout": 60, "max_delay": 60}


def with_bug(bug, at=20):
    """H.264 with a message of user data that sets the bug off."""
    text = bytes(range(1, 17)) + f"mvec-{bug}".encode()
    frames = list(footage.pan())
    delimiter = frames[at].index(b"\0\0\1", 4)
    frames[at] = frames[at][:delimiter] + b"\0\0\1\x06\x05" + bytes([len(text)]) + text + b"\x80" + frames[at][delimiter:]
    return frames


def faulty_daemon(daemon, *arguments):
    server = daemon(*arguments, env=preloading("faulty_decoder.so"))
    server.expects_crashes = True
    return server


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("bug", CAUSES)
def test_the_camera_at_fault_is_found_and_retried_alone(daemon, keep, clip, bug):
    good, bad = keep(RtspCamera(rate=10)), keep(RtspCamera(with_bug(bug, at=8), rate=10))
    server = faulty_daemon(daemon, "--streams-per-worker=3", "--backend=cpu", "--quiet-time=3600", "--max-delay=60")
    manager = Client()
    manager.request("add", name="elsewhere", url=clip, options={"realtime": True, "loop": True})
    elsewhere = Client().subscribe("elsewhere", delivery="lossless")
    for name in "left", "right":
        manager.request("add", name=name, url=good.url, options=PATIENT)
    events = Client().subscribe("left", content="events")
    assert events.until("event")[-1]["event"] == "motion_start"
    shared = server.wait_for_state("right", "running")["worker"]
    assert server.stream("left")["worker"] == shared != server.stream("elsewhere")["worker"]

    manager.request("add", name="bad", url=bad.url, options=PATIENT | {"log_level": "debug"})
    wait_for(lambda: "retrying alone in 2 s" in server.log())
    culprit = server.stream("bad")
    assert culprit["faults"] >= 2 and any(cause in culprit["last_fault"] for cause in CAUSES[bug])
    assert f"warning: bad: {bad.url}: its video is at fault: the worker that decoded it" in server.log()
    assert re.search(r"\nbad .*\n.*the worker that decoded it", mvec("status").stdout)
    assert events.until("event")[-1]["reason"] == "interrupted"
    for name in "left", "right":
        neighbour = server.wait_for_state(name, "running")
        assert neighbour["faults"] == 0 and 1 <= neighbour["reconnections"] <= (1 if bug in ("crash", "hang") else 2)
        assert footage.is_right(Client().subscribe(name).take(1)[0])
    latest = server.stream("elsewhere")
    assert (latest["faults"], latest["reconnections"]) == (0, 0)
    taken = elsewhere.take_until(lambda field: field["frame"] >= latest["frames"])
    assert all(later["ref"] == earlier["frame"] for earlier, later in zip(taken, taken[1:]))
    assert is_gone(shared)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGSEGV], ids=lambda blow: blow.name)
def test_cameras_come_back_from_a_blow_that_is_nobodys_fault(daemon, keep, blow):
    url = keep(RtspCamera(rate=10)).url
    server = daemon("--streams-per-worker=2", "--timeout=60", "--reconnect=no", f"a={url}", f"b={url}")
    server.expects_crashes = blow == signal.SIGSEGV
    first = [server.wait_for_state(name, "running") for name in "ab"]
    os.kill(first[0]["worker"], blow)
    for before in first:
        after = wait_for(lambda: (stream := server.stream(before["name"]))["reconnections"] and stream)
        assert (after["epoch"], after["faults"]) == (before["epoch"], 0) and after["worker"] != before["worker"]
    wait_for(lambda: is_gone(first[0]["worker"]))


def test_a_file_goes_on_from_where_it_was(daemon, backend):
    Path("long.h264").write_bytes(b"".join(footage.pan() * 4))
    server = daemon("--backend", backend, *BULKY, "a=long.h264")
    client = Client().subscribe()
    taken = client.take(20)
    os.kill(server.stream("a")["worker"], signal.SIGKILL)
    messages = client.until("end")
    assert messages[-1]["state"] == "ended" and "going on in a new worker" in server.log()
    assert motion(taken + fields(messages)) == motion(estimate(*BULKY, "long.h264"))


@pytest.mark.parametrize("bug", ["crash", pytest.param("hang", marks=pytest.mark.slow)])
def test_a_file_at_fault_fails_and_its_neighbour_loses_nothing(daemon, backend, bug):
    Path("good.h264").write_bytes(b"".join(footage.pan() * 4))
    Path("bad.mp4").write_bytes(footage.remux(with_bug(bug), "h264", "mp4", "-movflags", "frag_keyframe"))
    server = faulty_daemon(daemon, "--backend", backend, "--streams-per-worker=2", "--decoder-threads=1", *BULKY,
                           "good=good.h264", "bad=bad.mp4")
    assert server.wait_for_state("good", "waiting")["worker"] == server.wait_for_state("bad", "waiting")["worker"]
    neighbour = Client().subscribe("good")
    taken = neighbour.take(5)
    messages = Client().subscribe("bad").until("end")
    assert messages[-1]["state"] == "failed" and messages[-1]["error"].startswith("its video is at fault")
    frames = [field["frame"] for field in fields(messages)]
    assert frames == list(range(1, len(frames) + 1)) and 15 < len(frames) < 20
    assert motion(taken + fields(neighbour.until("end"))) == motion(estimate(*BULKY, "good.h264"))
    assert server.stream("good")["faults"] == 0


def test_pipes_that_wait_for_their_writers_outlast_their_worker(daemon, clip):
    for name in "ab":
        os.mkfifo(name)
    server = daemon("--streams-per-worker=2", "--max-delay=60", "a=a", "b=b")
    first = wait_for(lambda: server.stream("a")["worker"] and server.stream("b")["worker"])
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: server.stream("a")["worker"] not in (None, first) and is_gone(first))
    client = Client().subscribe("a", delivery="lossless")
    Path("a").write_bytes(Path(clip).read_bytes())
    assert client.take(3)


@pytest.mark.slow
def test_a_camera_that_is_polled_seldom_is_not_taken_for_stuck(daemon, keep, monkeypatch):
    monkeypatch.setenv("MVEC_TIMER_SCALE", "0.1")  # which would make the limit 12 s
    camera = keep(HttpCamera({"/": lambda request: (200, {"Content-Type": "image/jpeg"}, footage.pan("mjpeg")[:1])}))
    server = daemon("--max-fps=0.05", "--timeout=3", f"a={camera.url}/")
    monkeypatch.delenv("MVEC_TIMER_SCALE")
    assert Client().subscribe().take(1) and server.stream("a")["faults"] == 0


def test_workers_die_with_the_daemon_even_if_they_are_stuck(daemon, clip):
    server = daemon(f"a={clip}", f"b={clip}", "--backend=cpu")
    workers = {server.wait_for_state(name, "waiting")["worker"] for name in "ab"}
    assert workers == server.workers() and len(workers) == 2
    os.kill(min(workers), signal.SIGSTOP)
    server.process.kill()
    server.process.wait()
    wait_for(lambda: all(map(is_gone, workers)))


def test_a_worker_outlasts_the_signals_that_are_meant_for_the_daemon_and_ends_with_its_streams(daemon, clip):
    server = daemon(f"a={clip}")
    worker = server.wait_for_state("a", "waiting")["worker"]
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        os.kill(worker, number)
    assert len(fields(Client().subscribe().until("end"))) == 11 and server.stream("a")["faults"] == 0
    wait_for(lambda: not server.workers())
