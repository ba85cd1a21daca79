"""Objects and crossings on the socket."""
import json

import pytest

import figures
from programs import compile_client, estimate, mvec, records, run
from protocol_client import Client

OPTIONS = "--objects", "--line=door=0.5,0 0.5,1", "--zone=near=0.5,0 1,0 1,1 0.5,1"


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return figures.two_abreast(tmp_path_factory.mktemp("walk") / "walk.mp4")


def objects_of(found):
    return [(record["frame"], record["objects"]) for record in found]


def test_a_watcher_gets_the_objects_with_or_without_the_vectors(daemon, walk):
    daemon(*OPTIONS, f"bare={walk}", f"whole={walk}", f"text={walk}")
    bare, whole = records(mvec("watch", "--objects", "--json", "bare").stdout), records(mvec("watch", "--json", "whole").stdout)
    assert objects_of(bare) == objects_of(whole) == objects_of(estimate(*OPTIONS, walk)) and len(bare[-1]["objects"]) == 2
    assert whole[0].keys() - bare[0].keys() == {"dx", "dy", "sad"}
    *_, summary, first, second = mvec("watch", "--objects", "text").stdout.splitlines()
    assert summary.endswith("480x272  2 objects") and first.startswith("  object ") and second.endswith("  in near")


def test_any_stream_has_objects_for_those_who_ask(daemon, walk):
    daemon(f"asked={walk}", f"plain={walk}")
    assert len(records(mvec("watch", "--objects", "--json", "asked").stdout)[-1]["objects"]) == 2
    assert "objects" not in records(mvec("watch", "--json", "plain").stdout)[-1]
    assert Client().request("subscribe", vectors="no")["error"]["code"] == "bad_value"
    assert "choose one of" in mvec("watch", "--objects", "--events", status=2).stderr


def test_the_library_gives_objects_and_crossings(daemon, walk, tmp_path):
    daemon(*OPTIONS, f"yard={walk}")
    done = run(compile_client("print_objects", tmp_path))
    assert done.returncode == 0 and sorted(done.stderr.splitlines()) == ["door left 1", "door left 2"]
    assert done.stdout.splitlines() == [
        " ".join(map(str, [record["frame"], each["id"], *each["box"].values(), *(each["zones"] or "-")]))
        for record in estimate(*OPTIONS, walk) for each in record["objects"]]


def test_a_change_of_options_keeps_the_crossing_of_someone_on_the_line(daemon):
    """He stands just past it for so long that the daemon cannot have read to the end of that."""
    clip = figures.film([figures.Figure([(0, -60, 100), (2, 200, 100), (3, 222, 100), (17, 222, 100), (18, 360, 100)])], 18)
    server = daemon("--line=door=0.5,0 0.5,1", f"yard={clip}")
    mvec("watch", "--count=40")
    mvec("set", "yard", "quiet_time=3")
    assert server.stream("yard")["lines"]["door"]["left"] == 0
    mvec("watch", "--events")
    assert server.stream("yard")["lines"]["door"] == {"left": 1, "right": 0}


def test_totals_are_in_status_and_outlast_a_change_of_other_lines(daemon, walk):
    server = daemon(*OPTIONS, "--loop", f"yard={walk}")
    stream = server.stream("yard")
    assert stream["lines"] == {"door": {"left": 0, "right": 0}} and stream["options"]["block"] is None
    assert stream["options"]["line"] == {"door": {"corners": [[0.5, 0], [0.5, 1]]}}
    mvec("watch", "--objects", "--count=45")
    before = server.stream("yard")["lines"]["door"]["left"]
    mvec("set", "yard", "line.sky=0,0.01 1,0.01")
    mvec("watch", "--objects", "--count=20")
    after = json.loads(mvec("status", "--json").stdout)["streams"][0]["lines"]
    assert after["door"]["left"] >= before >= 2 and after["sky"] == {"left": 0, "right": 0}
    assert "line sky: 0 to its left, 0 to its right" in mvec("status").stdout
