"""Presses Tab in a real bash."""
import os
import shlex
from pathlib import Path

import pytest

from programs import BUILD, SOURCE
from terminal import Terminal

LIBRARY = Path("/usr/share/bash-completion/bash_completion")
HOSTILE = "$(touch run) `touch run`"


@pytest.fixture
def complete(keep):
    """Gives the words that stand on the line after a Tab."""
    if not LIBRARY.exists():
        pytest.skip("there is no bash-completion")
    Path("rc").write_text(f""". {LIBRARY}; . {shlex.quote(str(SOURCE / "completion/mvec"))}; PS1='ready '
                          bind -x '"\\C-t": printf "<%s>\\n" "$READLINE_LINE"; READLINE_LINE='""")
    bash = keep(Terminal(["bash", "--rcfile", "rc", "-i"], env=os.environ | {
        "PATH": f"{BUILD}:{os.environ['PATH']}", "HISTFILE": "", "INPUTRC": os.devnull, "TERM": "dumb"}))
    bash.expect("ready ")

    def press_tab(typed):
        bash.type(typed + "\t\x14")
        return shlex.split(bash.expect(r"<(mvec[^\r\n]*)>\r"))

    return press_tab


def test_commands_flags_values_and_files(complete):
    Path("my clip.mp4").touch()
    for typed, last in [("mvec est", "estimate"), ("mvec status --wa", "--watch"), ("mvecd --admin", "--admin-group"),
                        ("mvec estimate --method p", "pyramid"), ("mvecd --backend=s", "--backend=scalar"),
                        ("mvecd --tls-verify=n", "--tls-verify=no"), ("mvecd --socket-group roo", "root"),
                        ("mvec estimate --json my", "my clip.mp4"), ("mvecd --config my", "my clip.mp4"),
                        ("mvecd --range my", "my")]:
        assert complete(typed) == [*typed.split()[:-1], last]


def test_streams_are_offered_as_text(complete, daemon, clip):
    daemon("--socket", "other.sock", f"front door={clip}", f"x{HOSTILE}={clip}")
    for typed, name in [("fr", "front door"), ("front\\ d", "front door"), ('"fr', "front door"), ("'x", "x" + HOSTILE)]:
        assert complete("mvec watch --socket other.sock " + typed)[-1] == name
    assert complete("mvec remove --socket=other.sock x")[-1] == "x" + HOSTILE
    assert not Path("run").exists()
