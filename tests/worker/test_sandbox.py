"""What a worker can reach, and that it can reach all that its streams need."""
import os
import re
import subprocess
from pathlib import Path

import pytest

import footage
import scenes
from programs import configured, mvec, preloading, run, skip_if_emulated, wait_for
from protocol_client import Client, fields
from servers import HttpCamera, mjpeg, paced


def attempts(server):
    wait_for(lambda: "being a client" in server.log())
    if "offers no Landlock" in server.log():
        pytest.skip("this kernel has no Landlock")
    return dict(re.findall(r"worker \d+ printed: (.*): (allowed|refused)", server.log()))


@pytest.mark.parametrize("kind", ["camera", "file"])
def test_a_worker_cannot_reach_secrets_or_other_processes(daemon, keep, kind):
    jpeg = footage.pan("mjpeg")[0]
    tainted = jpeg[:2] + b"\xff\xfe\x00\x0emvec-sandbox" + jpeg[2:]
    Path("clip.mjpeg").write_bytes(tainted * 2)
    camera = keep(HttpCamera({"/": lambda request: (200, {"Content-Type": "image/jpeg"}, paced([tainted], rate=2))}))
    Path("credentials").mkdir()
    for secret in "password", "credentials/unused":
        Path(secret).write_text("hunter2")
    Path("mvecd.conf").write_text("[stream other]\nurl = rtsp://127.0.0.1:1/\nuser = a\npassword_file = password\n")
    secrets = ["mvecd.conf", "state/streams.json", "password", "credentials/unused"]
    environment = preloading("faulty_decoder.so") | {"MVEC_TEST_FILES": ":".join([*secrets, "clip.mjpeg", "/etc/hosts"]),
                                                     "CREDENTIALS_DIRECTORY": str(Path("credentials").resolve())}
    server = daemon("--config", "mvecd.conf", "--state-directory", "state", env=environment)
    mvec("add", "cam", camera.url + "/" if kind == "camera" else "clip.mjpeg", "realtime=yes")
    found = attempts(server)
    assert all(map(os.path.exists, secrets)) and len(found) == 14
    assert {what for what in found if found[what] == "allowed"} == {"/etc/hosts"} | ({"clip.mjpeg"} if kind == "file" else set())


def memory_holds(pid, text):
    regions = re.findall(r"(?m)^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text())
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return any(text in os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16)) for start, end in regions)


def test_a_worker_is_given_only_its_own_cameras_login(daemon, keep):
    skip_if_emulated("the memory is the emulator's")
    if configured("SANITIZE") or os.geteuid() != 0:
        pytest.skip("it takes root to search a process's memory, and a sanitizer's is too large")
    url = keep(HttpCamera({"/": mjpeg()})).url
    server = daemon("--backend=cpu", *(f"{name}={url.replace('//', f'//user:secret-of-{name}@')}/" for name in "ab"))
    workers = [server.wait_for_state(name, "running")["worker"] for name in "ab"]
    assert [[memory_holds(worker, f"secret-of-{name}".encode()) for name in "ab"] for worker in workers] == [
        [True, False], [False, True]]


def write_image(path, brightness):
    Path("draft").write_bytes(b"P5 32 32 255\n" + bytes([brightness]) * 32 * 32)
    os.rename("draft", path)


def test_a_file_that_appears_beside_the_config_can_be_read(daemon, clip):
    Path("mvecd.conf").write_text(f"[daemon]\nstreams_per_worker = 8\n[stream early]\nurl = {clip}\n")
    server = daemon("--config", "mvecd.conf")
    server.wait_for_state("early", "waiting")
    mvec("add", "late", scenes.write_y4m("late.y4m", scenes.panning(32, 32, 3, 1, 0)))
    assert len(fields(Client().subscribe("late").until("end"))) == 2
    mvec("add", "nosy", "mvecd.conf")
    assert "holds the daemon's settings or passwords" in server.wait_for_state("nosy", "failed")["error"]
    os.makedirs("days/first")
    for number in range(3):
        write_image(f"days/first/{number}.pgm", number)
    mvec("add", "glob", "days/*/*.pgm")
    assert len(fields(Client().subscribe("glob").until("end"))) == 2


def test_a_video_in_the_state_directory_can_be_read_and_the_state_cannot(daemon, clip):
    server = daemon("--state-directory", "state")
    os.rename(clip, "state/clip.y4m")
    mvec("add", "video", "state/clip.y4m")
    assert len(fields(Client().subscribe("video").until("end"))) == 11
    mvec("add", "nosy", "state/streams.json")
    assert "holds the daemon's settings or passwords" in server.wait_for_state("nosy", "failed")["error"]


def test_a_sequence_can_grow_beside_the_config(daemon):
    for number in range(4):
        write_image(f"{number}.pgm", number)
    Path("mvecd.conf").write_text("[stream a]\nurl = %d.pgm\nfollow = yes\ntimeout = 60\ndecoder_threads = 1\n")
    server = daemon("--config", "mvecd.conf")
    wait_for(lambda: server.stream("a")["worker"])
    client = Client().subscribe()
    for number in range(4, 40):
        write_image(f"{number}.pgm", number)
    assert client.take_until(lambda field: field["frame"] == 30)


def test_a_descriptor_that_the_daemon_was_given_can_be_read(daemon, clip):
    with subprocess.Popen(["cat", clip], stdout=subprocess.PIPE) as writer:
        daemon(f"a=/dev/fd/{writer.stdout.fileno()}", pass_fds=[writer.stdout.fileno()])
        assert len(fields(Client().subscribe().until("end"))) == 11


@pytest.mark.parametrize("value", ["0", "129", "many"])
def test_a_bad_number_of_streams_per_worker_is_refused(value):
    done = run("mvecd", "--check", "--streams-per-worker", value)
    assert done.returncode == 2 and "streams_per_worker must be auto or a whole number from 1 to 128" in done.stderr
