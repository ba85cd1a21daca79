"""docs/protocol.md, as its own client sees it."""
import pytest

from programs import estimate, motion
from protocol_client import Client, fields, pack


def test_the_handshake_gives_version_capabilities_and_limits(daemon):
    daemon()
    client = Client(greet=False)
    assert client.request("status")["error"]["code"] == "hello_required"
    assert client.request("hello", version=0)["error"]["code"] == "unsupported_version"
    welcome = client.request("hello", version=99, future="ignored")["result"]
    assert welcome["version"] == 1 and {"subscribe", "manage"} <= set(welcome["capabilities"])
    assert welcome["limits"]["frame_pixels"] == 7680 * 4320


def test_a_subscription_is_a_start_the_fields_and_an_end(daemon, clip):
    daemon()
    client = Client()
    assert client.request("add", name="a", url=clip, options={"block": 8, "loop": False, "range": "6"})["result"] == {}
    start, *middle, end = client.subscribe("a").until("end")
    assert start == {"notice": "start", "stream": "a", "epoch": middle[0]["epoch"]}
    assert motion(middle) == motion(estimate("--block", "8", "--range", "6", clip))
    assert (middle[0]["stream"], middle[0]["pts"], middle[0]["ref_pts"], middle[0]["block"]) == ("a", 0.04, 0, 8)
    assert end == {"notice": "end", "stream": "a", "state": "ended", "error": None}


def test_a_request_may_arrive_a_byte_at_a_time(daemon):
    daemon()
    client, other = Client(), Client()
    for byte in pack({"id": 7, "request": "status"}):
        client.socket.sendall(bytes([byte]))
        other.request("status")
    assert client.receive()["id"] == 7


def test_nothing_follows_the_reply_to_unsubscribe(daemon, clip):
    daemon("--realtime", "--loop", f"a={clip}", f"b={clip}")
    client = Client().subscribe()
    client.request("unsubscribe", streams=["a"])
    client.kept.clear()
    assert {field["stream"] for field in fields(client.receive() for _ in range(10))} == {"b"}


def test_a_refused_subscribe_subscribes_to_nothing(daemon, clip):
    server = daemon(f"a={clip}")
    client = Client()
    assert client.request("subscribe", streams=["a", "b"])["error"]["code"] == "unknown_stream"
    assert server.stream("a")["subscribers"] == 0 and not client.kept


@pytest.mark.parametrize("name, keys, code", [
    ("frob", {}, "unknown_request"),
    ("ü" * 19 + "€€", {}, "unknown_request"),
    (5, {}, "bad_request"),
    ("status", {"verbose": True}, "unknown_option"),
    ("subscribe", {"streams": "a"}, "bad_request"),
    ("subscribe", {"streams": [1]}, "bad_request"),
    ("subscribe", {"delivery": "fast"}, "bad_value"),
    ("add", {"name": "b"}, "bad_request"),
    ("add", {"name": "a", "url": "v"}, "stream_exists"),
    ("add", {"name": "b", "url": "v" * 5000}, "bad_value"),
    ("add", {"name": "b", "url": "v", "options": {"colour": 1}}, "unknown_option"),
    ("add", {"name": "b", "url": "v", "options": {"block": [16]}}, "bad_value"),
    ("remove", {"name": "b"}, "unknown_stream"),
])
def test_errors_have_stable_codes_and_the_connection_stays_usable(daemon, clip, name, keys, code):
    daemon(f"a={clip}")
    client = Client()
    error = client.request(name, **keys)["error"]
    assert error["code"] == code and error["message"]
    assert len(client.request("status")["result"]["streams"]) == 1
