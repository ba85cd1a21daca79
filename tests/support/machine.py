"""A real systemd as PID 1, in namespaces of its own. What is done in there is gone afterwards."""
import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from programs import PATIENCE, needs, records, wait_for

NAMESPACES = ["--pid", "--mount", "--net", "--ipc", "--uts", "--cgroup"]
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}


def new_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    if not top:
        raise OSError("there is no cgroup2")
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].split()[0]
    cgroup = Path(f"{top}{own}/mvecd-test-{os.getpid()}")
    cgroup.mkdir()
    return cgroup


class Machine:
    def __init__(self):
        needs("systemctl", "dbus-daemon", "unshare", "nsenter", "setpriv")
        Path("machine").mkdir()
        trial = subprocess.run(["unshare", "--fork", *NAMESPACES, "sh", "-c", "mount -t tmpfs tmpfs machine && cd machine && "
                                "mkdir a b && mount -t overlay overlay -o lowerdir=/,upperdir=a,workdir=b ."],
                               capture_output=True, text=True)
        if trial.returncode:
            pytest.skip(f"no right to boot systemd in namespaces: {trial.stderr.splitlines()[0]}")
        try:
            self.cgroup = new_cgroup()
        except OSError as error:
            pytest.skip(f"no right to make a cgroup for systemd: {error}")
        self.process = subprocess.Popen(
            ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', self.cgroup, "unshare", "--kill-child", *NAMESPACES,
             Path(__file__).with_name("boot"), Path("machine").resolve()], stdin=subprocess.DEVNULL)
        try:
            self.await_boot()
        except BaseException:
            self.close()
            raise

    def await_boot(self):
        def init():
            assert self.process.poll() is None, "it did not boot"
            children = subprocess.run(["pgrep", "--parent", str(self.process.pid), "--exact", "systemd"], capture_output=True)
            return children.stdout.strip().decode()

        self.pid = wait_for(init)
        wait_for(lambda: self.run("systemctl is-active multi-user.target", status=None).stdout == "active\n")

    def close(self):
        def remove_cgroups():
            with contextlib.suppress(OSError):
                for folder, _, _ in os.walk(self.cgroup, topdown=False):
                    os.rmdir(folder)
            return not self.cgroup.exists()

        self.process.kill()
        self.process.wait()
        wait_for(remove_cgroups)

    def entering(self, *namespaces):
        return ["nsenter", "--target", self.pid, *(namespaces or NAMESPACES)]

    def run(self, script, status=0, user=None, **options):
        as_user = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"] if user else []
        done = subprocess.run([*self.entering(), *as_user, "sh", "-ec", script], env=ENVIRONMENT, capture_output=True, text=True,
                              timeout=PATIENCE, **({"stdin": subprocess.DEVNULL} | options))
        assert status in (None, done.returncode), "\n".join(
            [done.stdout, done.stderr, self.run("journalctl --lines 30", status=None).stdout])
        return done

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def property(self, name):
        return self.run(f"systemctl show --value --property {name} mvecd.service").stdout.strip()

    def journal(self, matches="--unit mvecd"):
        return records(self.run(f"journalctl --output json {matches}").stdout)

    def status(self):
        return json.loads(self.run("mvec status --json").stdout)

    def streams(self):
        return {stream["name"]: stream["state"] for stream in self.status()["streams"]}
