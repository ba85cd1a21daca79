"""Starts the daemon and the benchmarks' own programs, and reads what they use."""
import contextlib
import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FPS = 30
FULL = ("--method", "full", "--range", "16")
SETTLING_SECONDS = 0.5
PATIENCE = 120
SECONDS_TO_START_A_STREAM = 0.25


@dataclass
class Row:
    """One line of the results. `detail` is shown only in JSON."""
    name: str
    value: float
    unit: str
    beside: str = ""
    detail: Any = None


def wait_for(what: str, condition: Callable[[], object], streams: int = 0) -> None:
    patience = PATIENCE + streams * SECONDS_TO_START_A_STREAM
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience:g} s for {what}")
        time.sleep(0.2)


class Program:
    def __init__(self, process: "subprocess.Popen[bytes]"):
        self.process = process

    def read_line(self) -> bytes:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise ChildProcessError(f"{self.process.args!r:.200} has stopped")
        return line

    def read(self) -> Any:
        return json.loads(self.read_line())

    def ask(self) -> Any:
        assert self.process.stdin
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        return self.read()

    def family(self) -> list[int]:
        """Its own id, and those of its workers."""
        children = subprocess.run(["pgrep", "--parent", str(self.process.pid)], capture_output=True).stdout
        return [self.process.pid, *map(int, children.split())]

    def resident_mib(self) -> float:
        """With its workers. What processes share is divided among them."""
        return sum(int(Path(f"/proc/{each}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
                   for each in self.family()) / 1024

    def cpu_seconds(self) -> float:
        """Of all its threads and workers. The clock's number is the one that clock_getcpuclockid() would give."""
        return sum(time.clock_gettime(~each << 3 | 2) for each in self.family())

    def main_thread_seconds(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9


def gpu_memory_mib() -> float:
    """In use by all programs, on all GPUs."""
    if not shutil.which("nvidia-smi"):
        return 0
    done = subprocess.run(["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"], capture_output=True)
    return sum(int(word) for word in done.stdout.split() if word.isdigit())


@dataclass
class Rig:
    build: Path
    folder: Path
    clip: Path
    backend: str
    fps: int = FPS  # of the cameras
    running: list[Program] = field(default_factory=list)
    rates: dict[tuple[str, ...], float] = field(default_factory=dict)  # the daemon's, by its options

    @property
    def socket(self) -> Path:
        return self.folder / "mvecd.sock"

    @contextlib.contextmanager
    def start(self, name: str, *arguments: object, **options: Any) -> Iterator[Program]:
        with subprocess.Popen([self.build / name, *map(str, arguments)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              **options) as process:
            program = Program(process)
            self.running.append(program)
            try:
                yield program
            finally:
                self.running.remove(program)
                process.kill()

    def output(self, name: str, *arguments: object) -> bytes:
        return subprocess.check_output([self.build / name, *map(str, arguments)])

    @contextlib.contextmanager
    def daemon(self, urls: list[str], *options: str) -> Iterator[Program]:
        streams = [f"s{index}={url}" for index, url in enumerate(urls)]
        log_path = self.folder / "mvecd.log"
        with log_path.open("wb") as log, self.start("mvecd", "--socket", self.socket, "--backend", self.backend, *options,
                                                    *streams, stderr=log) as daemon:
            wait_for("the daemon", lambda: "listening on" in log_path.read_text() or daemon.process.poll() is not None)
            if daemon.process.poll() is not None:
                raise ChildProcessError(log_path.read_text())
            yield daemon

    def streams(self) -> list[Any]:
        return list(json.loads(self.output("mvec", "status", "--socket", self.socket, "--json"))["streams"])

    @contextlib.contextmanager
    def camera_server(self) -> Iterator[tuple[Program, str]]:
        """Any number of cameras can use its URL."""
        with self.start("bench/cameras", self.clip, self.fps) as server:
            yield server, f"rtsp://127.0.0.1:{server.read()}/camera"
