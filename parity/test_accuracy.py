"""Ill-conditioned designs against exact arithmetic, beside lm."""

import pytest

from parity.accuracy import DESIGNS, correct_digits

# Two equally stable factorisations differ by the luck of their roundings.
LUCK = 1
# A search trusts its cross-products while they keep this many digits.
SEARCH_DIGITS = 11


@pytest.mark.parametrize("name", DESIGNS)
def test_correct_digits(ask_r, name):
    table = correct_digits(*DESIGNS[name], ask_r)
    assert table.loc["fit", "columns"] >= table.loc["lm", "columns"]

    digits = table[["coefficients", "RSS"]]
    least = digits.loc["lm"] - LUCK
    assert (digits.loc[["fit", "best_subset"]] >= least).all(axis=None), table
    assert (digits >= least.clip(upper=SEARCH_DIGITS)).all(axis=None), table
