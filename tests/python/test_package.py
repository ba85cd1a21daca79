"""The Python package, against the real daemon."""
import importlib.util
import itertools
import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import figures
import numbered
import scenes
import yard
from programs import BULKY, SOURCE, estimate, needs, wait_for

sys.path.insert(0, str(SOURCE / "python"))
import mvec  # noqa: E402


def test_fields_are_those_of_the_command(daemon, backend):
    clip = scenes.write_y4m("clip.y4m", scenes.panning(100, 70, 6, 3, -2))
    daemon("--backend", backend, "--confidence", "--activity", f"żółw={clip}")
    found, wanted = list(mvec.fields()), estimate("--confidence", "--activity", clip)
    assert len(found) == len(wanted) == 5
    for field, record in zip(found, wanted):
        assert field.stream == "żółw" and field.dx.shape == (5, 7) and field.dx.dtype == np.float32
        for key in ("dx", "dy", "sad", "confidence", "activity"):
            assert getattr(field, key).ravel().tolist() == record[key]
        for key in "frame ref pts ref_pts capture_time width height block cols rows cut suspect".split():
            assert getattr(field, key) == record[key]
        assert field.camera._asdict() == pytest.approx(record["camera"], abs=1e-3)


def test_mistakes_are_raised_with_their_cause(daemon, clip):
    with pytest.raises(mvec.Disconnected, match="mvecd.sock: No such file"):
        next(mvec.fields())
    daemon()
    with pytest.raises(mvec.Error, match="no stream named 'yard'") as caught:
        next(mvec.fields("yard", reconnect=True))
    assert caught.value.code == "unknown_stream"
    with mvec.Client() as client:
        with pytest.raises(mvec.Error, match="block must be"):
            client.add("yard", clip, block=7)
        client.add("lost", Path("absent.mp4"))
        client.add("yard", Path("clip.y4m"), block=np.int64(8), **{"zone.gate": "0,0 1,0 1,1"})
        assert client.status()["streams"][1]["url"] == clip and client.reload()["added"] == []
        found = []
        with pytest.raises(mvec.Error, match="lost: No such file"):
            found.extend(mvec.fields("yard", "lost"))
        assert len(found) == 11
        assert client.set("lost", block=8) == {"restarted": True, "until": "restart"}
        client.remove("lost")


def test_a_slow_reader_is_told_what_it_missed(daemon, long_clip):
    server = daemon(*BULKY, "--realtime", "--loop", f"yard={long_clip}")
    fields = mvec.fields("yard")
    last = next(fields)
    wait_for(lambda: server.stream("yard")["fields"] > last.frame + 300)
    for field in itertools.islice(fields, 200):
        assert field.frame - last.frame - 1 == field.lost + field.dropped - last.dropped
        if field.lost:
            break
        last = field
    assert field.lost
    fields.close()
    wait_for(lambda: server.stream("yard")["subscribers"] == 0)


def test_it_reconnects_on_request_and_ends_what_a_dead_daemon_started(daemon):
    clip = scenes.write_y4m("clip.y4m", scenes.panning(192, 128, 100, 2, 0))
    arguments = "--realtime", "--loop", "--quiet-time=3600", f"yard={clip}"
    server = daemon(*arguments)
    patient, impatient, events = mvec.fields(reconnect=True), mvec.fields(), mvec.events("yard", reconnect=True)
    epoch, start = next(patient).epoch, next(events)
    assert next(impatient).epoch == epoch
    assert (start.event, start.zone, start.direction, start.box.width > 100) == ("motion_start", "all", 180, True)
    server.process.kill()
    server.process.wait()
    with pytest.raises(mvec.Disconnected):
        list(impatient)
    end = next(event for event in events if event.event != "cut")
    assert (end.event, end.zone, end.reason) == ("motion_end", "all", "interrupted")
    daemon(*arguments)
    assert next(field for field in patient if field.epoch != epoch).epoch > epoch
    assert next(event for event in events if event.event == "motion_start").epoch > epoch


def test_after_a_restart_it_waits_for_its_stream_to_be_added_again(daemon, clip, monkeypatch):
    first = daemon(f"yard={clip}", "--loop")
    fields = mvec.fields("yard", reconnect=True)
    epoch = next(fields).epoch
    first.stop()
    daemon()
    pauses = []

    def add_after_some_tries(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            with mvec.Client() as client:
                client.add("yard", clip)

    monkeypatch.setattr(mvec._subscriptions, "time", types.SimpleNamespace(sleep=add_after_some_tries))
    assert next(field for field in fields if field.epoch != epoch).epoch > epoch and len(pauses) == 3


def test_frames_of_ones_own(daemon, backend):
    daemon("--backend", backend)
    frames = np.stack(scenes.panning(96, 64, 3, 3, -2), axis=-1).astype(np.uint8)
    with mvec.Context(96, 64, slots=3, method="full") as context:
        with pytest.raises(mvec.Error) as caught:
            context.search(1, 0)
        assert caught.value.code == "empty_slot"
        with pytest.raises(ValueError, match=r"uint8 of shape \(64, 96\)"):
            context.put(0, frames)
        for slot in range(3):
            context.put(slot, frames[..., slot])
        field = context.search(1, 0)
        assert (field.dx[1, 1], field.dy[1, 1], field.sad[1, 1], field.camera, field.time) == (3, -2, 0, None, None)
        assert [(each.ref, each.block, each.dx[1, 1]) for each in context.search_many(1, [0, 2], [8, 16])] == [
            (0, 8, 3), (0, 16, 3), (2, 8, -3), (2, 16, -3)]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["checkout", "git URL"])
def test_pip_installs_it_and_the_manuals_example_runs(daemon, source):
    needs("git")
    if not all(map(importlib.util.find_spec, ("pip", "setuptools", "wheel"))):
        pytest.skip("there is no pip, setuptools or wheel")
    shutil.copytree(SOURCE / "python", "repository/python")
    subprocess.run("cd repository && git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm a",
                   shell=True, check=True)
    what = "./repository/python" if source == "checkout" else f"git+file://{Path('repository').resolve()}#subdirectory=python"
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation",
                    "--no-cache-dir", "--target", "site", what], check=True)
    assert Path("site/mvec/py.typed").exists()
    daemon()
    yard.film("yard.mp4", yard.crossing(yard.background(320, 180), velocity=(2, 0), first=2, last=20, count=25))
    example = (SOURCE / "docs/python.md").read_text().split("```python\n")[2].split("```")[0]
    done = subprocess.run([sys.executable, "-c", example], env=os.environ | {"PYTHONPATH": "site"}, capture_output=True,
                          text=True)
    assert done.stderr == "" and "motion_start all" in done.stdout and done.stdout.endswith("2.0 0.0\n")


def test_a_connection_that_crossed_a_fork_says_so(daemon):
    daemon()
    frame = np.zeros((32, 32), np.uint8)
    with mvec.Context(32, 32) as context:
        if not (child := os.fork()):
            try:
                context.put(0, frame)
            except mvec.Error as error:
                context.close()
                os._exit(error.code != "forked")
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        context.put(0, frame)


def test_a_context_does_not_claim_that_there_is_no_cut(daemon):
    daemon()
    with mvec.Context(320, 240) as context:
        for slot in 0, 1:
            context.put(slot, scenes.texture(320, 240, seed=slot).astype(np.uint8))
        assert context.search(1, 0).cut is None


def test_a_name_that_is_not_utf8_is_refused_and_the_client_goes_on(daemon):
    daemon()
    with mvec.Client() as client:
        with pytest.raises(mvec.Error, match="must be UTF-8"):
            client.add("yard", Path(os.fsdecode(b"caf\xe9.mp4")))
        assert client.status()["streams"] == []


def test_objects_and_crossings_are_those_of_the_command(daemon):
    walk, options = figures.two_abreast(), ("--objects", "--line=door=0.5,0 0.5,1", "--zone=żółw=0.5,0 1,0 1,1 0.5,1")
    daemon(*options, f"a={walk}", f"b={walk}", f"c={walk}")
    found = list(mvec.objects("a"))
    assert [list(frame) for frame in found] == [field.objects for field in mvec.fields("b")] and len(found[-1]) == 2
    for each, wanted in zip(found[-1], estimate(*options, walk)[-1]["objects"], strict=True):
        assert (each.id, each.box._asdict(), each.zones) == (wanted["id"], wanted["box"], ("żółw",))
        assert (each.vx, each.vy, each.age) == pytest.approx((wanted["vx"], wanted["vy"], wanted["age"]), abs=0.06)
    assert sorted((event.line, event.side, event.object) for event in mvec.events("c") if event.line) == [
        ("door", "left", 1), ("door", "left", 2)]


def test_pictures_come_with_events_and_as_snapshots(daemon):
    daemon(*numbered.FLAGS, "yard=" + numbered.write()).wait_for_state("yard", "waiting")
    with mvec.Client() as client:
        picture = client.snapshot("yard", "png", max_width=160)
    assert (picture.format, picture.width, picture.height, picture.frame) == ("png", 160, 96, numbered.number_in(picture.data))
    start, end = mvec.events(pictures=True)
    assert [numbered.number_in(event.picture.data) for event in (start, end)] == [start.frame, end.frame]
