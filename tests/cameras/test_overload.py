"""More than the machine can do. bench/live.py measures the delay."""
import contextlib
import itertools
import os
import resource

import footage
from programs import mvec, wait_for
from protocol_client import Client
from relay import Relay
from servers import HttpCamera, mjpeg, paced

SLOW_SEARCH = {"method": "full", "range": 64, "block": 4}


def test_cameras_that_outrun_the_search_each_drop_and_count(daemon, keep):
    server = daemon("--backend", "cpu", preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    url = keep(HttpCamera({"/": lambda request: (200, {}, paced(footage.pan("mjpeg", (256, 128)), 100))})).url + "/"
    client = Client().subscribe(delivery="lossless")
    names = [f"cam{i}" for i in range(4)]
    for name in names:
        client.request("add", name=name, url=url, options=SLOW_SEARCH)
    found = {name: [] for name in names}
    while not all(len(each) >= 3 and each[-1]["dropped"] for each in found.values()):
        field, = client.take(1)
        found[field["stream"]].append(field)
    for name, each in found.items():
        assert [field["ref"] for field in each[1:]] == [field["frame"] for field in each[:-1]]
        assert each[-1]["dropped"] == each[-1]["frame"] - len(each) <= server.stream(name)["dropped"]
        assert all(footage.is_right(field) for field in each if field["frame"] - field["ref"] < 8)


def test_status_names_an_overload_for_as_long_as_it_lasts(daemon, keep, quick_timers):
    server = daemon("--backend", "cpu", "--max-delay=60",
                    preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    url = keep(HttpCamera({"/": lambda request: (200, {}, paced(footage.pan("mjpeg", (512, 256)), 15))})).url + "/"
    Client().request("add", name="cam", url=url, options=SLOW_SEARCH)
    wait_for(lambda: "Overloaded: the search cannot keep up with 1 of 1 streams." in mvec("status").stdout)
    mvec("set", "cam", "range=1", "block=32")
    wait_for(lambda: server.stream("cam")["overload"] is None)
    assert server.stream("cam")["dropped"]


def test_a_camera_that_outruns_the_decoder_skips_to_keyframes(daemon, keep):
    server = daemon()
    stream = footage.remux(footage.pan(size=(640, 480)) * 20, "h264", "mpegts")
    burst, piece = len(stream) * 3 // 4, len(stream) // (20 * footage.COUNT)
    rest = [stream[at:at + piece] for at in range(burst, len(stream), piece)]
    url = keep(HttpCamera({"/": lambda request: (200, {}, itertools.chain([stream[:burst]], paced(rest)))})).url + "/"
    client = Client().subscribe(delivery="lossless")
    client.request("add", name="cam", url=url, options={"max_delay": 0.1, "decoder": "software", "block": 32})
    wait_for(lambda: server.stream("cam")["overload"] == "decoder")
    found = client.take_until(lambda field: field["frame"] > 15.5 * footage.COUNT)
    assert server.log().count("the decoder cannot keep up") == 1
    assert not any(field["suspect"] for field in found)
    assert all(footage.is_right(field) for field in found if field["frame"] - field["ref"] < 8)
    assert found[-1]["dropped"] - found[0]["dropped"] == found[-1]["frame"] - found[0]["frame"] + 1 - len(found)


def test_running_out_of_descriptors_fails_only_the_newcomer(site, keep):
    relay = keep(Relay(keep(HttpCamera({"/": mjpeg()}))))
    url = f"http://127.0.0.1:{relay.port}/"
    client = site.add(url)
    client.take(1)
    limit = site.daemon.usage()[2] + 40
    resource.prlimit(site.daemon.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
    for count in range(40):
        if refusal := client.request("add", name=f"more{count}", url=url).get("error"):
            break
        # An answer that ends after one picture would be a snapshot, not an outage.
        wait_for(lambda: site.daemon.stream(f"more{count}")["fields"])
    assert count and refusal["code"] == "no_resources" and "out of file descriptors" in refusal["message"]

    with contextlib.ExitStack() as crowd:
        while (answer := crowd.enter_context(contextlib.closing(Client(greet=False))).ask("hello", version=1)).get("id"):
            pass
        assert (answer["notice"], answer["code"]) == ("bye", "no_resources")
        relay.hang_up()
        wait_for(lambda: all(stream["reconnections"] for stream in client.request("status")["result"]["streams"][1:]))
    wait_for(lambda: client.request("status")["result"]["clients"] == 2)
    mvec("remove", "more0")
