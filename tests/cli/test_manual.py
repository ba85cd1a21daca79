"""The man pages leave out nothing that --help has."""
import re

import pytest

from programs import BUILD, SOURCE, mvec, run


def flags_of(*command):
    return set(re.findall(r"(?m)^  (?:-., )?--([\w-]+)", run(*command, "--help").stdout))


def page(name):
    return (SOURCE / f"docs/man/{name}.scd").read_text()


def undocumented(flags, name):
    return {flag for flag in flags if f"*--{flag}*" not in page(name)}


def test_the_daemon_the_command_and_the_config():
    stream_options = flags_of("mvecd") & flags_of("mvec", "estimate") - {"help", "version", "backend"}
    assert len(stream_options) > 20 and not undocumented(flags_of("mvecd") - stream_options, "mvecd.8")
    for command in re.findall(r"(?m)^  (\w+)", mvec("--help").stdout):
        assert f"\n*{command}*" in page("mvec.1") and not undocumented(flags_of("mvec", command) - stream_options, "mvec.1")
    keys = {flag.replace("-", "_") for flag in flags_of("mvecd") - {"help", "version", "config", "check", "private"}}
    assert not keys - set(re.findall(r"\*(\w+)\.?\*", page("mvecd.conf.5")))


def test_the_encoder():
    if not (BUILD / "mvec-x265").exists():
        pytest.skip("built without x265")
    assert "output" in flags_of("mvec-x265") and not undocumented(flags_of("mvec-x265"), "mvec-x265.1")
