"""The generated reference, docs/api.md, has every public name, and each has a docstring."""

import inspect
import re
from pathlib import Path

import pytest

import beamstep as bs

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
LOADERS = [name for name in dir(bs.datasets) if name.startswith("load_")]
PUBLIC = {
    name: getattr(module, name)
    for module, names in ((bs, bs.__all__), (bs.plots, bs.plots.__all__), (bs.datasets, LOADERS))
    for name in names
}


def test_the_reference_lists_the_public_names_and_no_others():
    listed = re.findall(r"^::: beamstep\.(\S+)", PAGE.read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(bs.__all__)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_docstring(name):
    text = inspect.cleandoc(PUBLIC[name].__doc__ or "")
    # A dataclass without a docstring is given its signature as one.
    assert text and not text.startswith(f"{name}(")
