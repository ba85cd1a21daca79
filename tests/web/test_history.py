"""The events that mvec web records, and mvec history."""
import contextlib
import json
import os
import random
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

import numbered
from programs import mvec, records, wait_for
from web import Web

CAMERA = "--realtime", "--loop"
SHAPES = "--zone=road=0,0.4 1,0.4 1,1 0,1", "--line=middle=0.5,0.4 0.5,1"
# Format 1, as it was first released.
FORMAT_1 = """PRAGMA auto_vacuum = FULL;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, stream TEXT NOT NULL, place TEXT NOT NULL,
                     kind TEXT NOT NULL, json TEXT NOT NULL, end_id INTEGER);
CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, jpeg BLOB NOT NULL);
PRAGMA user_version = 1"""


def database(directory="web"):
    return contextlib.closing(sqlite3.connect(f"{directory}/history.sqlite", timeout=60, isolation_level=None))


def write_history(times, picture=None):
    Path("web").mkdir()
    with database() as stored:
        stored.executescript(FORMAT_1 + "; BEGIN")
        for when in times:
            event = {"event": "cut", "stream": "old", "frame": 1, "zone": None, "time": when, "picture": {}}
            row = stored.execute("INSERT INTO events VALUES (NULL, ?, 'old', '', 'cut', ?, NULL)", (when, json.dumps(event)))
            if picture:
                stored.execute("INSERT INTO pictures VALUES (?, ?)", (row.lastrowid, picture))
        stored.execute("COMMIT")


def play(name="yard"):
    return records(mvec("watch", "--events", "--json", name).stdout)


def plain(events):
    return [{key: value for key, value in event.items() if key not in ("id", "picture")} for event in events]


def test_events_are_kept_with_their_pictures_and_found_by_camera_zone_and_time(daemon, keep):
    clip = numbered.write(count=2 * numbered.PERIOD)
    daemon(*numbered.FLAGS, *SHAPES, f"yard={clip}", f"it's \"<b>%={clip}")
    web = keep(Web())
    watched = play() + play("it's \"<b>%")
    found = wait_for(lambda: len(listed := web.history("--pictures=saved")) == 12 and listed)
    assert plain(found) == watched and plain(web.history("yard")) == watched[:6]
    assert [numbered.number_in(Path(f"saved/{event['id']}.jpg").read_bytes()) for event in found if "picture" in event] == [
        event["frame"] for event in found if event["event"] != "motion_end"]
    assert [event["event"] for event in web.history("--zone=middle", "yard")] == ["line_cross"] * 2
    assert web.history("--since=2000-01-01", "--until=2999-01-01 22:00") == found
    assert web.history("--until=2000-01-01") == web.history("--since=2999-01-01") == []
    assert web.history(*(time.strftime(f"--{flag}=%F", time.localtime(found[place]["time"]))
                         for flag, place in (("since", 0), ("until", -1)))) == found
    for times, cause in [(["--since=22:00"], "2026-12-30 22:00"), (["--until=2026-02-31"], "2026-12-30 22:00"),
                         (["--since=2026-02-02", "--until=2026-01-01"], "later than")]:
        assert cause in mvec("history", "--state-directory=web", *times, status=2).stderr
    line = mvec("history", "--state-directory=web").stdout.splitlines()[0]
    assert line.startswith(time.strftime("%Y-%m-%d %H:%M:%S  1  yard  frame", time.localtime(found[0]["time"])))

    latest, first = web.get("events", name="yard", place="road")["events"]
    assert plain([first["end"], latest["end"]]) == [watched[2], watched[5]] and web.get("places") == ["road", "middle"]
    assert web.get("events", name="yard", place="road", until=latest["time"], before=latest["id"])["events"] == [first]
    assert web.get("events", name="yard", place="road", **{"from": first["end"]["time"]})["events"] == [latest]
    assert numbered.number_in(web.fetch("event-picture", id=first["id"])) == first["frame"]


def test_pictures_that_are_saved_for_people_are_shown_upright(daemon, keep):
    opencv = pytest.importorskip("cv2")
    daemon(*numbered.FLAGS, "yard=" + numbered.turned(numbered.write()))
    web = keep(Web())
    mvec("watch", "--events", "--exec", 'cp "$MVEC_PICTURE" given.jpg')
    wait_for(lambda: web.history("--pictures=saved"))
    for path in "given.jpg", "saved/1.jpg":
        assert list(opencv.imread(path)[32, -48, ::-1]) == pytest.approx(numbered.RED, abs=8)


def test_a_long_history_is_listed_whole_even_if_its_events_have_one_time(keep):
    write_history([int(time.time())] * 2100)
    web = keep(Web())
    assert [event["id"] for event in web.history()] == list(range(1, 2101))
    last = web.get("events")["events"][-1]
    assert web.get("events", until=last["time"], before=last["id"])["events"][0]["id"] == last["id"] - 1


def test_it_is_bounded_by_age_and_by_size(keep):
    now = time.time()
    write_history([now - 3600 * hours for hours in range(100, 0, -1)], picture=bytes(50000))
    keep(Web("--history-days=2.02")).close()
    assert len(records(mvec("history", "--state-directory=web", "--json").stdout)) == 48
    kept = keep(Web("--history-megabytes=1")).history()
    assert 0.9e6 < Path("web/history.sqlite").stat().st_size <= 1e6 and kept[-1]["id"] == 100 and "picture" in kept[0]


@pytest.mark.slow
def test_a_kill_loses_nothing_that_was_stored_and_every_start_gets_its_end(daemon, keep):
    server = daemon(*CAMERA, *numbered.FLAGS, *SHAPES, "--quiet-time=3600", "yard=" + numbered.write())
    chance, before = random.Random(1), []
    for _ in range(3):
        web = keep(Web())
        wait_for(lambda: web.get("status")["streams"][0]["moving"])
        before = wait_for(lambda: len(listed := web.history()) > len(before) and listed[-1]["event"] != "motion_end" and listed)
        time.sleep(chance.random() / 10)
        web.process.kill()
        web.process.wait()
        assert [event for event in before if event not in web.history()] == []
    server.stop()
    found = keep(Web()).history("--zone=road")
    assert [(event["event"], event.get("reason")) for event in found] == [("motion_start", None), ("motion_end", "interrupted")]
    with database() as stored:
        assert stored.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_on_a_full_disk_the_page_works_and_events_wait_for_room(daemon, keep):
    Path("disk").mkdir()
    mount = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m tmpfs disk && exec "$@"', "sh"
    if subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("no right to mount a small disk")
    clip = numbered.write()
    daemon(*numbered.FLAGS, f"yard={clip}", f"hall={clip}")
    web = keep(Web(directory="disk/web", launcher=mount))
    filler = Path(f"/proc/{web.process.pid}/cwd/disk/filler")
    play()
    first, = wait_for(lambda: (listed := web.get("events")["events"]) and "end" in listed[0] and listed)
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(1 << 20))
    start, _ = play("hall")
    assert "disk is full" in wait_for(lambda: web.get("status")["history_error"])
    assert web.get("events")["events"] == [first] and web.fetch("event-picture", id=first["id"])
    filler.unlink()
    second = wait_for(lambda: web.get("events", name="hall")["events"])[0]
    assert numbered.number_in(web.fetch("event-picture", id=second["id"])) == start["frame"]
    wait_for(lambda: not web.get("status")["history_error"])
    assert web.log().count("cannot be stored") == 1


@pytest.mark.parametrize("cause", ["a later release wrote it", "not a database"])
def test_a_history_that_cannot_be_read_is_left_alone(daemon, keep, cause):
    write_history([time.time()])
    with database() as stored:
        stored.execute("PRAGMA user_version = 2")
    if cause == "not a database":
        Path("web/history.sqlite").write_text("something else\n" * 100)
    before = Path("web/history.sqlite").read_bytes()
    daemon(*numbered.FLAGS, "yard=" + numbered.write())
    web = keep(Web())
    watched = play()
    assert cause in web.get("status")["history_error"] and cause in mvec("history", "--state-directory=web", status=1).stderr
    os.rename("web/history.sqlite", "moved")
    wait_for(lambda: not web.get("status")["history_error"])
    wait_for(lambda: plain(web.history()) == watched)
    assert Path("moved").read_bytes() == before


def test_it_says_where_it_has_looked(keep):
    keep(Web()).close()
    assert "none/history.sqlite: No such file" in mvec("history", "--state-directory=none", status=1).stderr
