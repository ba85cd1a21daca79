"""The manual's setup, with Debian's package of nats-server under a real systemd."""
import re
import shutil
import subprocess

import pytest

from fleets import TOOLS, is_built
from machine import Machine
from programs import BUILD, PATIENCE, SOURCE, needs, wait_for


def test_debians_unit_starts_with_the_manuals_config_and_keeps_the_cameras(keep):
    def mvec(command, *arguments):
        return subprocess.run([*machine.entering("--net"), BUILD / "mvec", command, "--nats", "192.0.2.1", *arguments],
                              capture_output=True, text=True, timeout=PATIENCE)

    def restart_with(text):
        machine.path("/etc/nats-server.conf").write_text(text)
        machine.run(commands)
        run = machine.run("systemctl show --value --property InvocationID nats-server").stdout.strip()
        read_log = f"systemctl is-active nats-server; journalctl _SYSTEMD_INVOCATION_ID={run}"
        wait_for(lambda: "Server is ready" in machine.run(read_log).stdout)

    if not is_built() or not (TOOLS / "nats-server.deb").exists():
        pytest.skip("there is no package of nats-server; run scripts/fetch-tools" if is_built() else "built without NATS")
    needs("ip", "adduser")
    manual = (SOURCE / "docs/fleet.md").read_text()
    config, commands = re.search(r"```\n(server_name.*?)```.*?```sh\n(.*?)```", manual, re.S).groups()
    commands = commands.replace("sudo ", "")
    machine = keep(Machine())
    shutil.copy(TOOLS / "nats-server.deb", machine.path("/srv"))
    machine.run("ip address add 192.0.2.1/24 dev lo; dpkg --install /srv/nats-server.deb")
    restart_with(config)

    alone = re.sub("cluster.*", "", config)  # as one server of three stores nothing
    restart_with(alone)
    assert mvec("add", "yard", "/a.mp4").returncode == 0
    restart_with(alone)
    assert mvec("status", "--names").stdout == "yard\n"
