"""`make install` and `make uninstall`. The ways that need a build of their own run only with MVEC_REBUILD=1."""
import os
import subprocess
from pathlib import Path

import pytest

import installed
from programs import BUILD, SOURCE, build_lock, configured, needs


@pytest.fixture(autouse=True)
def outside_make(monkeypatch):
    if configured("SANITIZE"):
        pytest.skip("a program outside would need the sanitizers too")
    monkeypatch.delenv("MAKEFLAGS", raising=False)


def shell(script, **environment):
    done = subprocess.run(["sh", "-ec", script], env=os.environ | {key: str(value) for key, value in environment.items()},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if not path.is_dir()}


@pytest.mark.slow
def test_everything_goes_under_destdir_and_an_edited_config_is_kept():
    def make(goal):
        with build_lock():
            shell(f'make -C "$build" {goal} DESTDIR="$PWD/stage"', build=BUILD)

    make("install")
    prefix = "stage" + configured("prefix")
    assert files_in(prefix) >= {"bin/mvec", "bin/mvecd", "include/mvec.h", "lib/sysusers.d/mvecd.conf",
                                "share/bash-completion/completions/mvecd", "share/doc/mvecd/docs/deployment.md"}
    assert {path.name for path in (SOURCE / "docs").glob("*.md")} <= files_in(prefix + "/share/doc/mvecd/docs")
    make("uninstall")
    assert not files_in("stage")

    make("install")
    config = next(Path("stage").rglob("mvecd/mvecd.conf"))
    config.write_text("# mine\n")
    make("install")
    make("uninstall")
    assert config.read_text() == "# mine\n" and len(files_in("stage")) == 1


@pytest.mark.skipif(not os.environ.get("MVEC_REBUILD"), reason="it takes minutes; set MVEC_REBUILD=1")
@pytest.mark.parametrize("fetch", [
    pytest.param('make -C "$build" dist distdir=source; tar -xf "$build/source.tar.gz"; rm "$build/source.tar.gz"', id="tarball"),
    pytest.param('git clone "file://$top" source; autoreconf --install source', id="clone"),
])
def test_the_main_job_runs_from_a_prefix_of_its_own(daemon, clip, fetch):
    needs("git")
    prefix = Path("prefix").resolve()
    shell(f"""{fetch}
              (cd source && ./configure --prefix="$prefix" --without-cuda CFLAGS=-O0 && make -j$(nproc) install)
              mv source away""", build=BUILD, top=SOURCE, prefix=prefix)
    server = daemon(executable=prefix / "bin/mvecd")
    assert shell(installed.MAIN_JOB, PATH=f"{prefix}/bin:{os.environ['PATH']}", PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
                 LD_LIBRARY_PATH=prefix / "lib") == installed.PRINTED
    server.stop()
    assert f"ExecStart={prefix}/bin/mvecd --config {prefix}/etc/mvecd/mvecd.conf\n" in (
        prefix / "lib/systemd/system/mvecd.service").read_text()
    shell("mv away source; make -C source uninstall")
    assert not files_in(prefix)
