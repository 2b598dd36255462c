"""From the errors of single replications to the study's tables."""

from importlib.resources import files

import numpy as np
import pandas as pd

from beamstep.study.grid import Cell
from beamstep.study.methods import METHODS, REFERENCE

_NORMAL_QUANTILE = 1.96
_KEYS = ["p", "snr", "method"]


def published_table() -> pd.DataFrame:
    """Return the figures of the beam-averaging study, github.com/finite-sample/beam-fsr."""
    with files("beamstep.study").joinpath("published.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, comment="#")


def summarise(errors: dict[Cell, dict[str, list[float]]]) -> pd.DataFrame:
    """Pool each method's paired differences from forward stepwise over rho and pattern.

    `z` is the distance from the published mean, in standard errors of that difference.
    """
    differences = pd.concat(
        pd.DataFrame(
            {
                "p": cell.p,
                "snr": cell.snr,
                "method": name,
                "difference": np.subtract(scores, by_method[REFERENCE]),
            }
        )
        for cell, by_method in errors.items()
        for name, scores in by_method.items()
        if name != REFERENCE
    )
    table = (
        differences.groupby(_KEYS, sort=False)["difference"]
        .agg(mean="mean", half_width="sem", replications="size")
        .reset_index()
        .sort_values(["p", "snr"], kind="stable")
    )
    table["half_width"] *= _NORMAL_QUANTILE
    published = published_table().set_index(_KEYS)[["mean", "half_width"]].add_prefix("published_")
    table = table.join(published, on=_KEYS).reset_index(drop=True)
    spread = np.hypot(table["half_width"], table["published_half_width"]) / _NORMAL_QUANTILE
    table["z"] = (table["mean"] - table["published_mean"]) / spread
    return table


def as_markdown(table: pd.DataFrame) -> str:
    """Write one table for each p, with the published figures under each method's own."""
    lines = ["Relative test error minus forward stepwise's: mean and 95% half-width.", ""]
    for p, part in table.groupby("p"):
        rows = [["Method", *(f"SNR {snr:g}" for snr in part["snr"].unique())]]
        for name, method in part.groupby("method", sort=False):
            rows.append([METHODS[name].label, *_intervals(method["mean"], method["half_width"])])
            if method["published_mean"].notna().all():
                figures = _intervals(method["published_mean"], method["published_half_width"])
                rows.append(["  *published*", *figures])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines += [f"p = {p}, {part['replications'].iloc[0]} replications a figure", ""]
        lines += ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
        lines.append("")
    return "\n".join(lines)


def _intervals(means: pd.Series, half_widths: pd.Series) -> list[str]:
    return [f"{mean:+.3f} ± {half:.3f}" for mean, half in zip(means, half_widths, strict=True)]
