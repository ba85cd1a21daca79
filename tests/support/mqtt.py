"""A real mosquitto on loopback, and a listener that reads its messages as Home Assistant does."""
import json
import os
import re
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from programs import PATIENCE, SOURCE, wait_for
from servers import free_port

# What Home Assistant's MQTT integration accepts, from the schemas in its source: each component's required and optional keys.
COMMON_KEYS = {"name", "unique_id", "device", "origin", "availability", "availability_mode", "icon"}
COMPONENT_KEYS = {"binary_sensor": ({"state_topic"}, {"device_class"}), "sensor": ({"state_topic"}, {"state_class"}),
                  "image": ({"image_topic"}, {"content_type"}), "switch": ({"command_topic"}, {"state_topic"})}
CONFIG_TOPIC = re.compile(r"homeassistant/(\w+)/[\w-]+/[\w-]+/config", re.ASCII)


class Broker:
    """It forgets all when it stops."""

    def __init__(self, settings="allow_anonymous true\n", launcher=()):
        self.program = shutil.which("mosquitto", path=f"{SOURCE}/build-tools:/usr/sbin:{os.environ['PATH']}")
        if not self.program:
            pytest.skip("there is no mosquitto; scripts/fetch-tools gets it")
        self.port, self.launcher = free_port(socket.SOCK_STREAM), launcher
        self.url = f"mqtt://127.0.0.1:{self.port}"
        Path("broker.conf").write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}")
        self.start()

    def start(self):
        with open("broker.log", "w") as log:
            self.process = subprocess.Popen([*self.launcher, self.program, "-c", "broker.conf"], stderr=log)
        wait_for(lambda: "running" in Path("broker.log").read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, Path("broker.log").read_text()

    def close(self):
        self.process.kill()
        self.process.wait()


def check_config(component, config):
    required, optional = COMPONENT_KEYS[component]
    assert required <= config.keys() <= required | optional | COMMON_KEYS
    assert config["device"].keys() <= {"identifiers", "name", "manufacturer", "model", "sw_version"}
    assert config["device"]["identifiers"] and config["origin"]["name"] and config["availability_mode"] == "all"
    assert config.get("icon", "mdi:").startswith("mdi:") and config.get("device_class") in (None, "motion")
    assert config.get("state_class") in (None, "total_increasing")
    topics = [value for key, value in config.items() if key.endswith("_topic")]
    topics += [each["topic"] for each in config["availability"]]
    assert not any(re.search("[+#\0]", topic) for topic in topics)


class Home:
    def __init__(self, broker):
        paho = pytest.importorskip("paho.mqtt.client")
        self.messages = []
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2) if hasattr(paho, "CallbackAPIVersion") else paho.Client()
        self.client.on_message = lambda client, data, message: self.messages.append((message.topic, message.payload))
        subscribed = threading.Event()
        self.client.on_subscribe = lambda *arguments: subscribed.set()
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe("#")
        self.client.loop_start()
        assert subscribed.wait(PATIENCE)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def latest(self):
        """By topic, without those that have been removed."""
        return {topic: payload for topic, payload in dict(list(self.messages)).items() if payload}

    def payloads(self, topic):
        return [payload for other, payload in list(self.messages) if other == topic]

    def entities(self):
        """Their configs, by the names of their device and their own."""
        configs = []
        for topic, payload in self.latest().items():
            if topic.endswith("/config") and topic.startswith("homeassistant/"):
                configs.append(json.loads(payload))
                check_config(CONFIG_TOPIC.fullmatch(topic)[1], configs[-1])
        assert len({config["unique_id"] for config in configs}) == len(configs)
        return {(config["device"]["name"], config["name"]): config for config in configs}

    def state(self, device, name):
        """None if there is no such entity, or it has no state."""
        latest, config = self.latest(), self.entities().get((device, name))
        if config and any(latest.get(each["topic"]) != b"online" for each in config["availability"]):
            return b"unavailable"
        return config and latest.get(config.get("state_topic") or config["image_topic"])

    def await_state(self, device, name, state):
        wait_for(lambda: self.state(device, name) == state)

    def switch(self, device, payload, retain=False):
        self.client.publish(self.entities()[device, "Armed"]["command_topic"], payload, retain=retain)
