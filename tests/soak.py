"""Churns cameras and clients, and fails if the daemon's memory, threads or descriptors grow. See scripts/soak."""
import contextlib
import os
import random
import statistics
import time
from pathlib import Path

import footage
from programs import mvec, wait_for
from protocol_client import Client, pack
from relay import Relay
from servers import HttpCamera, RtspCamera, mjpeg

SECONDS = float(os.environ.get("MVEC_SOAK_SECONDS", 600))
SLOTS, STEPS_A_ROUND = 6, 60
NOISE_BYTES = 4 << 20


class Churn:
    def __init__(self, cameras, relays, clip):
        self.random, self.cameras, self.relays = random.Random(1), cameras, relays
        self.urls = [clip, "missing.mp4", self.relays["h264"].url, self.relays["hevc"].url,
                     self.relays["mjpeg"].url.replace("rtsp", "http")]
        self.manager, self.idle_clients = Client(), []

    def add(self):
        options = {"block": self.random.choice([8, 16]), "timeout": 1, "realtime": True, "loop": True}
        self.manager.request("add", name=f"added{self.random.randrange(SLOTS)}", url=self.random.choice(self.urls),
                             options=options)

    def remove(self):
        self.manager.request("remove", name=f"added{self.random.randrange(SLOTS)}")

    def reload(self):
        configure(self.cameras["h264"].url, self.random.sample(self.urls, 3))
        assert "result" in self.manager.request("reload")

    def cut_power(self):
        self.random.choice(list(self.relays.values())).cut_power()

    def restore_power(self):
        codec = self.random.choice(list(self.relays))
        self.relays[codec].hang_up()
        self.relays[codec].plug_in(self.cameras[codec])

    def subscribe_and_stall(self):
        self.idle_clients.append(Client().subscribe(delivery=self.random.choice(["latest", "lossless"])))

    def watch_and_leave(self):
        with contextlib.closing(Client()) as client:
            client.subscribe()
            assert all(client.receive() for _ in range(20))

    def send_garbage(self):
        with contextlib.closing(Client()) as client:
            client.socket.sendall(pack(self.random.randbytes(100))[:self.random.randrange(200)])

    def round(self):
        steps = [self.add] * 3 + [self.restore_power] * 2 + [
            self.remove, self.reload, self.cut_power, self.subscribe_and_stall, self.watch_and_leave, self.send_garbage]
        for step in self.random.choices(steps, k=STEPS_A_ROUND):
            step()
            time.sleep(0.15)

    def return_to_rest(self):
        configure(self.cameras["h264"].url, [])
        self.manager.request("reload")
        for slot in range(SLOTS):
            self.manager.request("remove", name=f"added{slot}")
        while self.idle_clients:
            self.idle_clients.pop().close()


def configure(steady, others):
    streams = {"steady": steady} | {f"configured{i}": url for i, url in enumerate(others)}
    Path("mvecd.ini").write_text("".join(f"[stream {name}]\nurl = {url}\n" for name, url in streams.items()))


def test_soak(daemon, keep, clip):
    size = 640, 360
    cameras = {"h264": keep(RtspCamera(footage.pan(size=size))), "hevc": keep(RtspCamera(footage.pan("hevc", size), "hevc")),
               "mjpeg": keep(HttpCamera({"/main": mjpeg()}))}
    configure(cameras["h264"].url, [])
    server = daemon("--config", "mvecd.ini", "--state-directory", "state")
    churn = Churn(cameras, {codec: keep(Relay(camera)) for codec, camera in cameras.items()}, clip)
    mvec("watch", "--count", "10")
    time.sleep(1)
    _, threads, descriptors = server.usage()
    start, memory = time.monotonic(), []
    print("\nseconds  MiB  threads  descriptors")
    while time.monotonic() < start + SECONDS:
        churn.round()
        churn.return_to_rest()
        wait_for(lambda: server.usage()[1] <= threads and server.usage()[2] <= descriptors)
        resident, *counts = server.usage()
        memory.append(resident)
        print(f"{time.monotonic() - start:7.0f} {resident / 2**20:4.0f} {counts[0]:8} {counts[1]:12}", flush=True)
    quarter = len(memory) // 4
    early, late = statistics.median(memory[quarter:2 * quarter]), statistics.median(memory[-quarter:])
    print(f"Memory at rest: {early / 2**20:.1f} MiB in the second quarter, {late / 2**20:.1f} MiB in the last.")
    steady = server.stream("steady")
    # Drops depend on the machine's speed, so they are shown and not judged.
    print(f"The camera that was left alone dropped {steady['dropped']} of {steady['frames']} frames.")
    assert late < early + NOISE_BYTES
    assert (steady["state"], steady["reconnections"]) == ("running", 0)
