"""The Prometheus endpoint, and the example alerts."""
import concurrent.futures
import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

import figures
import footage
from programs import BULKY, PATIENCE, SOURCE, is_emulated, mock_gpus, mvec, run, wait_for
from protocol_client import Client
from relay import Relay
from servers import RtspCamera

ALERTS = SOURCE / "docs/prometheus/alerts.yml"
NAMES = ['say "hi"', "back\\slash\\", "\\n", '"} 1 # {a', " żółć 門 ", "%s%n", '"' * 128, "it's"]


@pytest.fixture(autouse=True)
def built():
    if "built without" in run("mvecd", "--check", "--metrics", "0").stderr:
        pytest.skip("built without libmicrohttpd")


def promtool(*arguments, **options):
    program = shutil.which("promtool", path=f"{SOURCE / 'build-tools'}:{os.environ['PATH']}")
    if not program:
        pytest.skip("there is no promtool; see scripts/fetch-tools")
    done = subprocess.run([program, *arguments], text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def address_of(server):
    host, port = re.search(r"serving metrics at http://\[?(.*?)]?:(\d+)/metrics", server.log()).groups()
    return host, int(port)


def fetch(server, path="/metrics", method="GET"):
    with contextlib.closing(http.client.HTTPConnection(*address_of(server), timeout=PATIENCE)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def scrape(server):
    """Values by the metric's name and the values of its labels."""
    samples = re.findall(r"(?m)^(\w+)(\{.*})? (\S+)$", fetch(server)[1])
    return {(name, *map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', labels))): float(value) for name, labels, value in samples}


def test_an_overload_and_lost_fields_are_counted(daemon, keep, long_clip):
    camera = keep(RtspCamera(footage.pan(size=(512, 256)), rate=100))
    server = daemon("--metrics=0", "--backend=cpu", *BULKY, f"file={long_clip}",
                    preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    stalled = Client().subscribe("file", delivery="latest")
    Client().subscribe("file").until("end")
    missed = sum(message.get("lost", 0) for message in stalled.until("end"))
    found = scrape(server)
    assert found["mvecd_stream_lost_fields_total", "file"] == missed > 0 and found["mvecd_overloaded_streams", "search"] == 0
    Client().request("add", name="cam", url=camera.url, options={"range": 64, "max_delay": 60})
    wait_for(lambda: scrape(server)["mvecd_overloaded_streams", "search"] == 1)
    server.may_stop_early = True  # each search is long


def test_crossings_are_counted_under_names_that_stay_text(daemon):
    stream, line = '"' * 128, "\\" * 63
    server = daemon("--metrics=0", f"--line={line}=0.5,0 0.5,1", f"{stream}={figures.two_abreast()}")
    mvec("watch", "--events")
    assert [scrape(server)["mvecd_line_crossings_total", stream, line, side] for side in ("left", "right")] == [2, 0]
    promtool("check", "metrics", input=fetch(server)[1])


def test_nothing_listens_unless_asked(daemon):
    def tcp_listeners(server):
        own = {os.readlink(link) for link in Path(f"/proc/{server.process.pid}/fd").iterdir()}
        rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
        return [row[1].split(":")[0] for row in rows if f"socket:[{row[9]}]" in own]

    assert tcp_listeners(daemon()) == []
    Path("mvecd.conf").write_text("[daemon]\nsocket = other.sock\nmetrics = 0\n")
    assert tcp_listeners(daemon("--config", "mvecd.conf")) == ["0100007F"]
    assert tcp_listeners(daemon("--config", "mvecd.conf", "--socket", "third.sock", "--metrics", "no")) == []


@pytest.mark.parametrize("given, host", [("127.0.0.2:0", "127.0.0.2"), ("localhost:0", "127.0.0.1"), ("[::1]:0", "::1")])
def test_it_listens_where_it_is_told(daemon, given, host):
    if ":" in host and not socket.has_dualstack_ipv6():
        pytest.skip("there is no IPv6")
    server = daemon("--metrics", given)
    assert address_of(server)[0] == host and fetch(server)[0] == 200
    assert [fetch(server, "/")[0], fetch(server, method="POST")[0], fetch(server, method="HEAD")] == [404, 405, (200, "")]


def test_a_port_in_use_is_named(daemon):
    port = address_of(daemon("--metrics", "0"))[1]
    second = run("mvecd", "--socket", "other.sock", "--metrics", str(port))
    assert second.returncode == 1 and f"cannot serve metrics on 127.0.0.1:{port}: Address already in use" in second.stderr


def test_the_counts_are_what_happened(daemon, clip, backend):
    server = daemon("--metrics", "0", "--backend", backend, f"tape={clip}", "lost=absent.mp4")
    client = Client().subscribe("tape")
    client.until("end")
    server.wait_for_state("lost", "failed")
    engine = "gpu0" if backend == "cuda" else "cpu"
    found = wait_for(lambda: (found := scrape(server))["mvecd_batch_size_sum", engine] == 11 and found["mvecd_clients",] == 1
                     and found)
    assert [found[f"mvecd_stream_{name}_total", "tape"] for name in ("frames", "fields", "dropped_frames")] == [12, 11, 0]
    assert {key[1:] for key, value in found.items() if key[0] == "mvecd_stream_state" and value} == {
        ("tape", "ended"), ("lost", "failed")}
    for histogram in ("mvecd_stream_latency_seconds", "mvecd_stream_search_latency_seconds"):
        buckets = {float(key[2]): value for key, value in found.items() if key[:2] == (histogram + "_bucket", "tape")}
        assert list(buckets.values()) == sorted(buckets.values())
        assert buckets[float("inf")] == found[histogram + "_count", "tape"] == 11 and found[histogram + "_sum", "tape"] > 0
        bounds, counts = [0, *buckets], [0, *buckets.values()]
        within = [(bounds[i], bounds[i + 1], counts[i + 1] - counts[i]) for i in range(len(buckets)) if counts[i + 1] > counts[i]]
        assert (sum(low * count for low, _, count in within) <= found[histogram + "_sum", "tape"]
                <= sum(high * count for _, high, count in within))
    assert found["process_resident_memory_bytes",] > 1e6 or is_emulated()  # qemu-user makes up /proc/self/stat
    assert (found.get(("mvecd_gpu_memory_used_bytes", engine), 0) > 1e8) == (backend == "cuda")
    mvec("remove", "tape")
    assert not [key for key in scrape(server) if "tape" in key]


def test_trouble_shows(daemon, keep, long_clip):
    relay = keep(Relay(keep(RtspCamera())))
    Path("mvecd.conf").write_text(f"[stream yard]\nurl = {relay.url}\n")
    server = daemon("--metrics", "0", "--config", "mvecd.conf", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    server.wait_for_state("yard", "running")
    relay.hang_up()
    wait_for(lambda: scrape(server)["mvecd_stream_reconnections_total", "yard"] == 1)
    mvec("add", "flood", long_clip, "realtime=yes", "loop=yes", "method=full", "block=4", "range=64", "subpel=4")
    wait_for(lambda: scrape(server)["mvecd_stream_dropped_frames_total", "flood"] > 0)
    assert [scrape(server)[name,] for name in ("mvecd_cpu_fallback", "mvecd_last_reload_failed")] == [1, 0]
    Path("mvecd.conf").unlink()
    mvec("reload", status=1)
    assert scrape(server)["mvecd_last_reload_failed",] == 1


def test_each_gpu_has_its_memory(daemon, clip):
    server = daemon("--metrics", "0", "--backend", "cuda", env=mock_gpus())
    before = scrape(server)
    mvec("add", "yard", clip, "gpu=1", "realtime=yes", "loop=yes")
    Client().subscribe().take(1)
    after = scrape(server)
    assert [after[key] > before[key] for key in after if key[0] == "mvecd_gpu_memory_used_bytes"] == [False, True]
    assert after["mvecd_gpu_memory_size_bytes", "gpu1"] == 544 << 20
    promtool("check", "metrics", input=fetch(server)[1])


def test_a_name_stays_text(daemon, clip):
    server = daemon("--metrics", "0", *(f"{name}={clip}" for name in NAMES))
    assert [key[1] for key in scrape(server) if key[0] == "mvecd_stream_frames_total"] == NAMES
    promtool("check", "metrics", input=fetch(server)[1])


def test_scrapers_hold_up_neither_each_other_nor_a_stop(daemon, keep, clip):
    server = daemon("--metrics", "0", "--realtime", "--loop", f"yard={clip}")
    keep(socket.create_connection(address_of(server))).sendall(b"GET /metr")
    keep(socket.create_connection(address_of(server))).sendall(bytes(range(256)))

    def scrape_until_it_stops():
        count = 0
        with contextlib.suppress(OSError, http.client.HTTPException):
            while fetch(server)[0] == 200:
                count += 1
        return count

    with concurrent.futures.ThreadPoolExecutor() as pool:
        counts = [pool.submit(scrape_until_it_stops) for _ in range(2)]
        try:
            Client().subscribe().take(25)
        finally:
            server.stop()
    assert all(count.result() for count in counts)


def test_the_manual_and_the_alerts_name_the_real_metrics(daemon):
    served = set(re.findall(r"# TYPE (\w+)", fetch(daemon("--metrics", "0"))[1]))
    pattern = r"\b((?:mvecd|process)_\w+?)(?:_bucket)?\b"
    listed = set(re.findall(pattern, (SOURCE / "docs/metrics.md").read_text()))
    assert {name for name in listed if "_fleet_" not in name} == served  # tests/fleet/ has the others
    assert set() < set(re.findall(pattern, ALERTS.read_text())) <= listed


def test_the_alerts_fire_when_they_should():
    cases = Path(__file__).with_name("alerts_test.yml")
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(re.findall(r'alertname="(\w+)"', cases.read_text()))
    promtool("test", "rules", cases)
