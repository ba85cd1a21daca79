import subprocess

import pytest

import numbered
from programs import BUILD, PATIENCE, compile_client, run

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


def test_pictures(daemon, tmp_path):
    daemon(*numbered.FLAGS, "yard=" + numbered.write()).wait_for_state("yard", "waiting")
    subprocess.run([compile_client("save_pictures", tmp_path)], check=True, timeout=PATIENCE)
    saved = sorted((*path.name.split("-"), numbered.number_in(path.read_bytes())) for path in tmp_path.glob("*-*-*"))
    assert [(kind, width) for kind, _, width, _ in saved] == [("motion_end", "320"), ("motion_start", "320"), ("snapshot", "160")]
    assert all(int(frame) == shown for _, frame, _, shown in saved)
