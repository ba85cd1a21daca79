"""The Debian packages in $MVEC_PACKAGES, which scripts/package builds."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import installed
from machine import Machine
from programs import configured, needs, wait_for

PACKAGES = Path(os.environ.get("MVEC_PACKAGES", "")).resolve()
CONFIG = "/etc/mvecd/mvecd.conf"

pytestmark = pytest.mark.skipif(not os.environ.get("MVEC_PACKAGES"), reason="MVEC_PACKAGES does not name a folder of them")


@pytest.fixture
def machine(keep, clip):
    machine = keep(Machine())
    for file in (clip, *PACKAGES.glob("*.deb")):
        shutil.copy(file, machine.path("/srv"))
    # Images for containers have dpkg leave out the manuals.
    machine.run("rm -f /etc/dpkg/dpkg.cfg.d/* /srv/*dbgsym* /var/lib/man-db/auto-update; dpkg --install /srv/mvecd_*.deb")
    return machine


def test_lintian_finds_no_error_and_no_warning():
    needs("lintian")
    done = subprocess.run(["lintian", "--fail-on", "error,warning", *PACKAGES.glob("*.changes")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_one_package_a_camera_and_one_command(machine):
    assert machine.run("systemctl is-active mvecd.socket mvecd mvec-web mvec-mqtt", status=None).stdout == "inactive\n" * 4
    assert machine.run("systemctl is-enabled mvec-web mvec-mqtt", status=None).stdout == "disabled\n" * 2
    machine.run(f"printf '[stream yard]\\nurl = /srv/clip.y4m\\n' >>{CONFIG}; systemctl enable --now mvecd")
    assert len(machine.run("mvec watch yard").stdout.splitlines()) == 11
    assert ("built without CUDA" in (machine.status()["fallback"] or "")) == (not configured("NVCC_TARGETS"))
    assert "Permission denied" in machine.run(f"useradd -G mvec watcher; runuser -u watcher cat {CONFIG}", status=1).stderr
    for page, text in ("mvec", "negative"), ("mvecd", CONFIG), ("mvecd.conf", "password_credential"):
        assert text in machine.run(f"MANWIDTH=200 man {page}").stdout


def test_programs_build_and_run_against_the_other_packages(machine):
    machine.run("dpkg --install /srv/libmvec*.deb /srv/mvec-x265*.deb; systemctl start mvecd")
    assert machine.run("cd /srv\n" + installed.MAIN_JOB).stdout == installed.PRINTED
    decoded = machine.run("ffmpeg -v error -i /srv/clip.y4m -pix_fmt yuv420p -f yuv4mpegpipe - | mvec-x265 - -o - | "
                          "mvec estimate --method full - | wc -l")
    assert decoded.stdout == "11\n"


def test_an_upgrade_keeps_the_config_and_the_streams_and_a_purge_leaves_no_password(machine):
    machine.run(f"printf '[stream yard]\\nurl = /srv/clip.y4m\\n' >>{CONFIG}; echo hunter2 >/etc/mvecd/credentials/yard; "
                "systemctl enable --now mvecd; mvec add hall /srv/clip.y4m block=8")
    config, pid, socket = machine.path(CONFIG).read_text(), machine.property("MainPID"), machine.path("/run/mvecd/mvecd.sock")
    before = socket.stat().st_ctime_ns
    machine.run("cd /srv; dpkg-deb --raw-extract mvecd_*.deb next; sed -i '/^Version:/s/$/.1/' next/DEBIAN/control; "
                "dpkg-deb -Znone --build next; dpkg --install next.deb")
    assert machine.property("MainPID") not in (pid, "0") and socket.stat().st_ctime_ns == before
    assert machine.path(CONFIG).read_text() == config
    assert [(stream["name"], stream["options"]["block"]) for stream in machine.status()["streams"]] == [("yard", 16), ("hall", 8)]
    assert machine.run("systemctl is-enabled mvecd mvecd.socket").stdout == "enabled\nenabled\n"
    assert machine.run("stat -c %a /etc/mvecd /etc/mvecd/credentials").stdout == "750\n700\n"

    machine.run("dpkg --remove mvecd")
    wait_for(lambda: machine.run("pgrep --exact mvecd", status=None).returncode)
    assert machine.path(CONFIG).exists() and machine.path("/var/lib/mvecd/streams.json").exists() and not socket.exists()
    machine.run("dpkg --purge mvecd")
    assert machine.run("find /etc /var/lib/mvecd /var/cache -name 'mvecd*'", status=None).stdout == ""
