import pytest

import programs
import scenes
from protocol_client import Client, pack


class Site:
    """A daemon with a healthy stream and a client of its own, which must notice nothing of what a test does."""

    def __init__(self, start_daemon):
        calm = scenes.write_y4m("calm.y4m", scenes.panning(64, 48, 10, 1, 0), rate=5)
        self.daemon = start_daemon()
        self.bystander = Client()
        self.bystander.request("add", name="calm", url=calm, options={"realtime": True, "loop": True})
        self.bystander.subscribe("calm", delivery="lossless")

    def add(self, url, **options):
        """Adds the stream 'cam', and returns a client that gets all of its fields."""
        client = Client()
        client.socket.sendall(pack({"id": 0, "request": "add", "name": "cam", "url": url, "options": options})
                              + pack({"id": 0, "request": "subscribe", "streams": ["cam"], "delivery": "lossless"}))
        assert client.read() == {"id": 0, "result": {}}
        return client

    def camera(self):
        return self.daemon.stream("cam")

    def trouble(self, state="retrying"):
        return self.daemon.wait_for_state("cam", state)["error"]

    def check_bystander(self):
        calm = self.daemon.stream("calm")
        fields = self.bystander.take_until(lambda field: field["frame"] >= calm["frames"])
        assert [field["frame"] for field in fields] == list(range(fields[0]["frame"], fields[-1]["frame"] + 1))
        assert {(field["epoch"], field["dropped"], field["suspect"]) for field in fields} == {(calm["epoch"], 0, False)}

    def output(self):
        return self.daemon.log() + programs.mvec("status").stdout + programs.mvec("status", "--json").stdout


@pytest.fixture
def site(daemon):
    site = Site(daemon)
    yield site
    site.check_bystander()
