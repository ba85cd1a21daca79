import subprocess

import pytest

from programs import BUILD, run

LIBRARY = BUILD / ".libs/libmvec-client.so"


def test_the_library_against_the_daemon(daemon, clip, backend):
    if not (BUILD / "tests/client/library_checks").exists():
        pytest.skip("built without cmocka")
    daemon("--backend", backend)
    done = run("tests/client/library_checks", clip)
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_has_a_soname_and_links_nothing_under_the_gpl():
    dynamic = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    assert "[libmvec-client.so.0]" in dynamic, "libmvec.so.1 would hide a library of glibc"
    needed = {line.split("[")[1].split(".")[0] for line in dynamic.splitlines() if "NEEDED" in line}
    assert {name for name in needed if not name.startswith("ld-")} <= {"libjansson", "libc", "libasan", "libubsan", "libtsan"}


def test_it_exports_only_its_own_names():
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", LIBRARY], text=True).split()
    assert "mvec_connect@@MVEC_1" in symbols
    assert all(symbol.lower().startswith("mvec_") for symbol in symbols)
