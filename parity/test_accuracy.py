"""Ill-conditioned designs against exact arithmetic, beside lm."""

import pytest

from parity.accuracy import DESIGNS, correct_digits

# Two equally stable factorisations differ by the luck of their roundings.
LUCK = 1


@pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
@pytest.mark.parametrize("name", DESIGNS)
def test_correct_digits(ask_r, name):
    table = correct_digits(*DESIGNS[name], ask_r)
    assert table.loc["fit", "columns"] >= table.loc["lm", "columns"]

    digits = table[["coefficients", "RSS"]]
    assert (digits.loc["fit"] >= digits.loc["lm"]).all(), table
    assert (digits >= digits.loc["lm"] - LUCK).all(axis=None), table
