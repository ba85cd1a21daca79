"""Runs mvec, mvecd and ffmpeg."""
import contextlib
import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from protocol_client import Client
from waiting import PATIENCE, wait_for

BUILD = Path(os.environ.get("MVEC_BUILD", Path(__file__).parents[2] / "build")).resolve()
SOURCE = Path(__file__).parents[2]
# Large fields at little cost.
BULKY = ("--method", "full", "--block", "4", "--range", "1")


def run(program, *arguments, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([BUILD / program, *arguments], stderr=subprocess.PIPE, timeout=PATIENCE, **options)
    done.stdout, done.stderr = (done.stdout or b"").decode(), done.stderr.decode()
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def mvec(*arguments, status=0, **options):
    done = run("mvec", *arguments, **options)
    assert done.returncode == status, done.stderr
    return done


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def estimate(*arguments, **options):
    return records(mvec("estimate", "--json", *arguments, **options).stdout)


def motion(found):
    """What two runs over the same pictures must agree on."""
    return [[record[key] for key in ("frame", "ref", "width", "height", "dx", "dy", "sad")] for record in found]


@functools.cache
def why_no_gpu():
    error = run("mvec", "estimate", "--backend", "cuda", "-").stderr
    return error.strip() if "not available" in error else None


def configured(variable):
    """Its value in the build's Makefile."""
    return re.search(f"^{variable} = ?(.*)", (BUILD / "Makefile").read_text(), re.M)[1]


@contextlib.contextmanager
def build_lock(shared=False):
    """`make install` links the GStreamer plugin again, and moves it aside meanwhile."""
    with open(BUILD / "Makefile") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def compile_client(name, folder):
    """Builds tests/client/NAME.c against libmvec."""
    subprocess.run([*configured("CC").split(), *configured("SANITIZE").split(), "-I", SOURCE / "src/client",
                    SOURCE / f"tests/client/{name}.c", "-o", folder / name, "-L", BUILD / ".libs", f"-Wl,-rpath,{BUILD}/.libs",
                    "-lmvec-client"], check=True)
    return folder / name


def is_emulated():
    """Whether the programs were built for another kind of CPU, and so run under qemu-user."""
    return configured("host_cpu") != configured("build_cpu")


def skip_if_emulated(reason):
    if is_emulated():
        pytest.skip(f"under qemu-user, {reason}")


def needs(*commands):
    for command in commands:
        if not shutil.which(command):
            pytest.skip(f"there is no {command} command")


def needs_protocol(url):
    """Some builds of FFmpeg leave out SRT."""
    if url.startswith("srt:") and "no input option" in run("mvecd", "--check", "--ffmpeg=passphrase=a", "a=a").stderr:
        pytest.skip("the linked FFmpeg has no SRT")


def corpus(name):
    if not os.environ.get("MVEC_CORPUS"):
        pytest.skip("MVEC_CORPUS does not name the folder of real clips")
    return Path(os.environ["MVEC_CORPUS"], "clips", name)


def mock_gpus():
    """The environment in which tests/support/mock_driver.c is the driver."""
    if "built without CUDA" in (why_no_gpu() or "") or not (BUILD / "tests/mock-driver").exists():
        pytest.skip("built without CUDA or cmocka")
    libraries = ":".join(filter(None, [str(BUILD / "tests/mock-driver"), os.environ.get("LD_LIBRARY_PATH")]))
    return os.environ | {"LD_LIBRARY_PATH": libraries}


def preloading(library):
    """The environment in which one of the tests' own libraries stands in for part of the system."""
    if not (BUILD / "tests" / library).exists():
        pytest.skip("built without cmocka")
    return os.environ | {"LD_PRELOAD": str(BUILD / "tests" / library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def ffmpeg(*arguments, **options):
    needs("ffmpeg")
    return subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments], check=True, stdout=subprocess.PIPE, **options).stdout


class Daemon:
    socket = "mvecd.sock"
    expects_crashes = False  # of its workers
    may_stop_early = False  # without waiting for its streams

    def __init__(self, *arguments, stdin=subprocess.DEVNULL, launcher=(), **options):
        descriptor, self.log_path = tempfile.mkstemp(dir=".", suffix=".log")
        self.process = subprocess.Popen([*launcher, BUILD / "mvecd", *arguments], stdin=stdin, stderr=descriptor, **options)
        os.close(descriptor)

    def log(self):
        return Path(self.log_path).read_text()

    def wait_until_listening(self):
        wait_for(lambda: "listening on" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def status(self):
        return json.loads(mvec("status", "--json").stdout)

    def ask_status(self):
        """What status() gives, without the cost of starting a program."""
        with contextlib.closing(Client(path=self.socket)) as client:
            return client.request("status")["result"]

    def stream(self, name):
        return next(stream for stream in self.ask_status()["streams"] if stream["name"] == name)

    def wait_for_state(self, name, state):
        return wait_for(lambda: (stream := self.stream(name))["state"] == state and stream)

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()
        is_slow = configured("SANITIZE") or is_emulated()  # so that a search can outlast the wait
        assert "still busy" not in self.log() or self.may_stop_early or is_slow
        # The daemon outlives a worker's fault, so only its log tells of one.
        assert self.expects_crashes or not re.search("Sanitizer|runtime error|crashed with", self.log()), self.log()

    def workers(self):
        return set(map(int, subprocess.run(["pgrep", "--parent", str(self.process.pid)], capture_output=True).stdout.split()))

    def usage(self, pid=None):
        """Resident bytes, threads and descriptors, of the daemon or of one of its workers."""
        facts = Path(f"/proc/{pid or self.process.pid}")
        pages = int((facts / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir(facts / "task")), len(os.listdir(facts / "fd"))
