"""mvec watch --events --exec."""
import json
import os
import subprocess
from pathlib import Path

import numbered
from programs import BUILD, PATIENCE, mvec, records, wait_for

HOSTILE = "$(touch run) `touch run`; touch run '\""
RECORD = 'printf "%s\\n" "$MVEC_JSON" >>seen'


def seen():
    return records(Path("seen").read_text())


def test_the_command_gets_the_facts_and_the_picture_in_its_environment(daemon):
    daemon(*numbered.FLAGS, f"--zone={HOSTILE}=0,0.4 1,0.4 1,1 0,1", "--line=middle=0.5,0.4 0.5,1",
           f"{HOSTILE}={numbered.write()}")
    Path("tmp").mkdir()
    command = ('env -0 >"$MVEC_EVENT.env"; cp "$MVEC_PICTURE" "$MVEC_EVENT.jpg"; stat -c %a "$MVEC_PICTURE" >mode; '
               'cat /proc/$$/cmdline >line')
    done = mvec("watch", "--events", "--json", "--exec", command, env=os.environ | {"TMPDIR": "tmp", "MVEC_LINE": "stale"})
    printed = records(done.stdout)
    assert [event["event"] for event in printed] == ["motion_start", "line_cross", "motion_end"]
    assert all("waiting until the command has run" in line for line in done.stderr.splitlines())  # as on a busy machine
    for event in printed:
        given = dict(entry.split("=", 1) for entry in Path(f"{event['event']}.env").read_text().split("\0") if entry)
        assert json.loads(given["MVEC_JSON"]) == event and float(given["MVEC_TIME"]) == event["time"]
        assert [given[f"MVEC_{key}"] for key in ("STREAM", "ZONE", "LINE", "SIDE", "BOX_X")] == [
            HOSTILE, event["zone"] or "", event.get("line", ""), event.get("side", ""), str(event["box"]["x"])]
        assert numbered.number_in(Path(f"{event['event']}.jpg").read_bytes()) == event["frame"]
    assert Path("line").read_text() == f"sh\0-c\0{command}\0" and Path("mode").read_text() == "600\n"
    assert not Path("run").exists() and not os.listdir("tmp")


def test_a_slow_command_gets_every_event_in_order_even_after_the_daemon_has_gone(daemon):
    server = daemon(*numbered.FLAGS, "yard=" + numbered.write(count=7 * numbered.PERIOD))
    command = f'until [ -e go ]; do sleep 0.05; done; [ -s "$MVEC_PICTURE" ] && {RECORD}; exit 3'
    with subprocess.Popen([BUILD / "mvec", "watch", "--events", "--json", "--exec", command], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as watch:
        log = [watch.stderr.readline(), watch.stderr.readline()]
        server.stop()
        Path("go").touch()
        printed, rest = watch.communicate(timeout=PATIENCE)
    assert "11 events behind" in log[0] and "the last 14 events" in log[1]
    assert len(seen()) == 14 and seen() == records(printed) and rest.count("exited with status 3") == 14


def test_a_stop_runs_the_command_for_the_end_too(daemon):
    daemon("--realtime", "--loop", *numbered.FLAGS, "--quiet-time=3600", "yard=" + numbered.write())
    with subprocess.Popen([BUILD / "mvec", "watch", "--events", "--exec", RECORD], stdout=subprocess.DEVNULL) as watch:
        wait_for(lambda: Path("seen").exists() and "motion_start" in Path("seen").read_text())
        watch.terminate()
    assert (seen()[-1]["reason"], watch.returncode) == ("interrupted", 0) and "picture" not in seen()[-1]
    assert "--exec needs --events" in mvec("watch", "--exec", "true", status=2).stderr
