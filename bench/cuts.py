#!/usr/bin/python3
"""Counts the real cuts that are found in the tests' real clips, and the false ones, at several frame rates."""
import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import yard  # noqa: E402
from programs import estimate  # noqa: E402


def score(clips: list[Path], rate: str) -> str:
    fields, real, found = 0, 0, 0
    false: Counter[str] = Counter()
    for clip in clips:
        name = clip.name.split("_")[0]
        for record in estimate(*([] if rate == "all" else ["--max-fps", rate]), clip):
            is_cut = name == "bikes" and any(record["ref"] < cut <= record["frame"] for cut in yard.BIKES_CUTS)
            fields += 1
            real += is_cut
            found += is_cut and record["cut"]
            false[name] += record["cut"] and not is_cut
    where = ", ".join(f"{count} in {name}" for name, count in false.items() if count)
    return f"| {rate} | {fields} | {found} of {real} | {where or 'none'} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the tests' real clips")
    clips = sorted((parser.parse_args().corpus / "clips").iterdir())
    print("| `max_fps` | Fields | Real cuts found | False cuts |\n|---|---|---|---|")
    for rate in "all", "5", "2", "1", "0.5":
        print(score(clips, rate), flush=True)


if __name__ == "__main__":
    main()
