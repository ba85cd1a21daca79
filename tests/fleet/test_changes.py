"""Changing the options of a fleet's camera."""
import pytest

from programs import mvec, wait_for


@pytest.mark.parametrize("way", ["--nats", "--socket"])
def test_a_change_keeps_the_lease_and_outlasts_the_daemon(fleet, camera, way):
    first = fleet.join("first")
    fleet.mvec("add", "yard", *camera, "block=32", "ffmpeg.probesize=50000")  # which makes it a secret
    epoch = fleet.wait_for_state("yard", "running")["epoch"]

    def change(*words, **options):
        return mvec("set", way, fleet.url if way == "--nats" else first.socket, "yard", *words, **options)

    for block in 4, 8:
        assert change(f"block={block}", "zone.gate=0,0 1,0 1,1").stdout == ""
        wait_for(lambda: first.cameras()["yard"]["options"]["block"] == block)
    assert "has rules, but no corners" in change("zone.door.min_size=3", status=1 if way == "--nats" else 2).stderr
    assert "remove the camera" in change("user=a", "password=hunter2", status=1 if way == "--nats" else 2).stderr
    fleet.wait_for_heartbeats(2)
    assert first.cameras()["yard"]["epoch"] == epoch
    change("timeout=9")
    wanted = wait_for(lambda: (now := first.cameras()["yard"])["epoch"] > epoch and now["options"])
    assert (wanted["block"], wanted["timeout"], list(wanted["zone"]), list(wanted["ffmpeg"])) == (8, 9, ["gate"], ["probesize"])
    first.stop()
    second = fleet.join("second")
    assert wait_for(lambda: second.cameras().get("yard"))["options"] == wanted

    fleet.mvec("remove", "yard")
    assert "no camera named 'yard'" in fleet.mvec("set", "yard", "block=8", status=1).stderr
    fleet.mvec("add", "yard", *camera)
    wait_for(lambda: second.cameras().get("yard", {"options": wanted})["options"]["block"] == 16)
