"""The core's folders include each other one way."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "cpp" / "src"
# A file may include its own folder, and those of the earlier layers.
LAYERS = [
    ["support"],
    ["data", "linear", "resampling"],
    ["constraints", "families"],
    ["problem"],
    ["scorers"],
    ["scorers/gaussian", "scorers/irls"],
    ["scorers/ridge", "scorers/choice.cpp"],
    ["search/frontier", "search/neighbours"],
    ["search/exact", "inference"],
    ["methods"],
    ["c"],
]
LAYER_OF = {part: layer for layer, parts in enumerate(LAYERS) for part in parts}


def part_of(path):
    return max((part for part in LAYER_OF if f"{path}/".startswith(f"{part}/")), key=len)


def test_no_folder_includes_a_later_one():
    includes = [
        (file.relative_to(SOURCE).as_posix(), header)
        for file in SOURCE.rglob("*.?pp")
        for header in re.findall(r'#include "(?!beamstep/)(.*)"', file.read_text("utf-8"))
    ]
    assert len(includes) > 100
    assert [
        (file, header)
        for file, header in includes
        if part_of(file) != part_of(header) and LAYER_OF[part_of(header)] >= LAYER_OF[part_of(file)]
    ] == []
