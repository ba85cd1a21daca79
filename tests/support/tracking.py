"""Scores objects against true boxes. Tracks are given as {frame: {id: (x, y, width, height)}}."""
import collections
import csv
import os
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

# Intersection over union. It is under the usual 0.5, as boxes are made of blocks.
LEAST_OVERLAP = 0.4
# Lines on the corpus's clips, with the true crossings to their left and right. Those of vtest follow from its published boxes.
# Those of the highway are model-labelled: 22 vehicles and a cyclist go away, and 20 vehicles come, behind a blinking caption.
COUNTS = [("vtest_576p_msmpeg4.avi", "0.7,0 0.7,1", 300, (5, 9)),
          ("highway_cctv_240p_mpeg4.avi", "0.31,0.6 1,0.6", 748, (23, 0)),
          ("highway_cctv_240p_mpeg4.avi", "0.15,0.2 0.15,0.56", 748, (0, 20))]


def tracks_of(records):
    return {record["frame"]: {each["id"]: tuple(each["box"].values()) for each in record["objects"]} for record in records}


def vtest_truth(corpus=None):
    tracks = collections.defaultdict(dict)
    with Path(corpus or os.environ["MVEC_CORPUS"], "events/vtest-truth.csv").open() as table:
        for frame, person, *box in list(csv.reader(table))[1:]:
            tracks[int(frame)][int(person)] = tuple(map(float, box))
    return tracks


def overlap(a, b):
    a, b = np.array(a), np.array(b)
    shared = np.prod(np.maximum(0, np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2])))
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def best_pairs(weights):
    """Of {(a, b): weight}, the pairs with the greatest sum in which no a or b is twice."""
    rows, columns = (sorted({pair[side] for pair in weights}) for side in (0, 1))
    table = np.array([[weights.get((row, column), 0) for column in columns] for row in rows]).reshape(len(rows), len(columns))
    return [(rows[i], columns[j]) for i, j in zip(*linear_sum_assignment(table, maximize=True)) if table[i, j]]


def overlapping(boxes, others, least):
    return {(i, j): share for i, a in boxes.items() for j, b in others.items() if (share := overlap(a, b)) >= least}


def score(truth, found):
    """F1, which matches boxes anew in each frame, and IDF1, which matches each true track with one id for good."""
    matches = [overlapping(boxes, found.get(frame, {}), LEAST_OVERLAP) for frame, boxes in truth.items()]
    together = collections.Counter(pair for pairs in matches for pair in pairs)
    mean_count = sum(len(boxes) + len(found.get(frame, {})) for frame, boxes in truth.items()) / 2
    return (sum(len(best_pairs(pairs)) for pairs in matches) / mean_count,
            sum(together[pair] for pair in best_pairs(together)) / mean_count)


def count(events, frames):
    return tuple(sum(event.get("side") == side and event["frame"] < frames for event in events) for side in ("left", "right"))


def spans(events):
    """The first and last frame of each event."""
    return list(zip(*([event["frame"] for event in events if event["event"] == kind] for kind in ("motion_start", "motion_end"))))
