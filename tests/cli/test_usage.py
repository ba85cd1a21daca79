import pytest

from programs import mvec, run

COMMANDS = [["mvecd"], ["mvec"], *(["mvec", name] for name in ("estimate", "watch", "add", "remove", "status", "reload"))]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_help_and_version(command):
    shown = run(*command, "--help")
    assert shown.returncode == 0 and shown.stdout.startswith("Usage: " + " ".join(command))
    shown = run(*command, "--version")
    assert shown.returncode == 0 and shown.stdout.startswith(command[0] + " 0.")


@pytest.mark.parametrize("command, cause", [
    ("mvec", "expected a command"),
    ("mvec frob", "unknown command 'frob'"),
    ("mvec estimate", "expected INPUT"),
    ("mvec remove a b", "too many arguments"),
    ("mvec estimate --frob a", "unknown option --frob"),
    ("mvec estimate a --block", "--block needs a value"),
    ("mvec estimate --json=1 a", "--json takes no value"),
    ("mvec estimate --block 7 a", "block must be 1|2|4|8|16|32|64, not '7'"),
    ("mvec estimate --method full --range 65 a", "to 64"),
    ("mvec estimate --range 0 a", "from 1 to"),
    ("mvec estimate --range 4x a", "not '4x'"),
    ("mvec estimate --method best a", "method must be full"),
    ("mvec estimate --range 2049 a", "to 2048 with method pyramid"),
    ("mvec estimate --subpel 3 a", "subpel must be 1|2|4"),
    ("mvec estimate --preset slow a", "preset must be fast|balanced|accurate"),
    ("mvec estimate --distance 0 a", "distance must be a whole number from 1 to 120"),
    ("mvec estimate --max-fps 0 a", "max_fps must be a number from 0.001 to 1000"),
    ("mvec estimate --max-fps nan a", "max_fps must be a number"),
    ("mvec estimate --backend gpu a", "auto|cuda|cpu|scalar"),
    ("mvec estimate --csv --json a", "choose one of"),
    ("mvec watch --events --arrows", "--arrows is for fields"),
    ("mvec watch --count 0", "count must be"),
    ("mvec add a", "expected NAME URL"),
    ("mvec status --names --json", "--names goes with neither"),
    ("mvecd --admin-group no-such-group", "there is no group named 'no-such-group'"),
    ("mvecd --socket-group -1", "there is no group named '-1'"),
    ("mvecd --password-credential ../key", "a name, with no '/'"),
    *((f"mvecd --metrics {address}", "metrics must be a port")
      for address in ("yes", "65536", ":9810", "::1", "127.0.0.1", "[::1]", "camera.example:9810", "-1")),
    ("mvecd clip.mp4", "not NAME=URL"),
    ("mvecd rtsp://me:hunter2@192.0.2.7/a?b=c", "not NAME=URL"),
    ("mvecd a=1.mp4 a=2.mp4", "two streams are named 'a'"),
    ("mvecd a=- b=-", "only one stream"),
])
def test_wrong_usage_exits_with_2_and_says_why(command, cause):
    done = run(*command.split())
    assert done.returncode == 2 and cause in done.stderr and not done.stdout and "hunter2" not in done.stderr


@pytest.mark.parametrize("command", ["watch", "status", "add a b", "remove a", "reload"])
def test_a_missing_daemon_is_named(command):
    assert "mvecd.sock: No such file or directory; is mvecd running?" in mvec(*command.split(), status=1).stderr
