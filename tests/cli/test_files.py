"""CSV and Middlebury flow."""
import csv
from pathlib import Path

import numpy as np
import pytest

import scenes
from programs import estimate, mvec


@pytest.fixture
def uneven():
    picture = scenes.texture(100, 70)
    return scenes.write_y4m("uneven.y4m", [picture, scenes.shifted(picture, 2.25, -1.5), scenes.shifted(picture, -3, 0)])


def test_csv_has_a_row_for_each_block(uneven):
    rows = list(csv.DictReader(mvec("estimate", "--csv", "--confidence", uneven).stdout.splitlines()))
    found = estimate("--confidence", uneven)
    for key in ("dx", "dy", "sad", "confidence"):
        assert [float(row[key]) for row in rows] == found[0][key] + found[1][key]
    assert list(rows[34].values())[:7] == ["1", "0", "0.040000", "96", "64", "4", "6"] and rows[35]["frame"] == "2"


def test_opencv_reads_the_flow(uneven):
    opencv = pytest.importorskip("cv2")
    found = estimate("--flo", "flow", uneven)
    assert sorted(path.name for path in Path("flow").iterdir()) == ["000001.flo", "000002.flo"]
    for record in found:
        blocks = np.stack([record["dx"], record["dy"]], -1).reshape(5, 7, 2)
        flow = opencv.readOpticalFlow(f"flow/{record['frame']:06}.flo")
        assert np.array_equal(flow, blocks.repeat(16, 0).repeat(16, 1)[:70, :100])


def test_a_place_that_cannot_be_written_is_named(uneven):
    assert "no/such: cannot make the directory" in mvec("estimate", "--flo", "no/such", uneven, status=1).stderr
    assert "uneven.y4m/000001.flo: cannot write it" in mvec("estimate", "--flo", uneven, uneven, status=1).stderr
