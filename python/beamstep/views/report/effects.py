"""One model's effects as a paper gives them: ratios or slopes, each beside its own interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from beamstep.results import labels
from beamstep.results.corrections import describe_errors
from beamstep.results.model import Model
from beamstep.views.plots import canvas

_MOST_DRAWN = 40
_MOST_DECIMALS = 6
_LARGEST = 1e6  # from here on, a number has an exponent
_DRAWN_RATIOS = (1e-100, 1e100)  # the ticks of a logarithmic axis overflow further out
_DASH = "\N{EN DASH}"


@dataclass(frozen=True)
class Effects:
    name: str  # such as "Odds ratio"
    is_ratio: bool
    values: pd.DataFrame  # estimate, lower, upper, p_value; and `fault`, if it has no estimate
    lines: tuple[str, ...]
    note: str  # what the intervals allow for

    @classmethod
    def of(cls, model: Model, with_intervals: bool = True) -> Self:
        """Intervals that allow for the selection are the slow part."""
        schema, table = model.schema, model.coefficients(ignore_selection=not with_intervals)
        values, ratio = labels.without_intercepts(schema, table).copy(), schema.traits.ratio
        limits, error = ["estimate", "lower", "upper"], values["standard_error"]
        if ratio:
            values[limits] = model.ratios(ignore_selection=not with_intervals).to_numpy()
        if not with_intervals:
            values[["lower", "upper", "p_value"]] = np.nan
        values["fault"] = np.select([np.isinf(error), error.isna()], ["unbounded", "aliased"], "")
        if values.index.nlevels > 1:
            values.index = [f"{column}: {label}" for column, label in values.index]
        lines = (
            *labels.describe_references(schema, model.fit["columns"]),
            *describe_errors(schema, model.fit),
            table.attrs["note"],
        )
        name = (ratio or "coefficient").replace("_", " ").capitalize()
        lines = lines if len(values) else ("This model has no terms.",)
        return cls(name, bool(ratio), values.rename_axis("Term"), lines, table.attrs["note"])

    @property
    def has_intervals(self) -> bool:
        return bool(self.values["lower"].notna().any())

    @property
    def drawn(self) -> pd.DataFrame:
        return self.values[self.values["fault"] == ""]

    def table(self) -> pd.DataFrame:
        """As text. Each row has the digits that its interval warrants."""
        rows = []
        for row in self.values.itertuples():
            precision = (abs(row.estimate) if np.isnan(row.lower) else row.upper - row.lower) / 3
            if (
                self.is_ratio
            ):  # two decimals by custom, and more for a short interval or a tiny ratio
                precision = np.nanmin([0.5, 3 * precision, row.lower, row.estimate])
            estimate, lower, upper = (
                _written(value, precision) for value in (row.estimate, row.lower, row.upper)
            )
            interval = _DASH if np.isnan(row.lower) else f"{lower} to {upper}"
            p_value = "<\N{NO-BREAK SPACE}0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
            rows.append((row.fault or estimate, interval, p_value.replace("nan", _DASH)))
        table = pd.DataFrame(rows, self.values.index, [self.name, "95% interval", "p"])
        return table if self.has_intervals else table[[self.name]]

    def draw(self, ax: Axes) -> Axes:
        """The forest plot."""
        shown = self.drawn.head(_MOST_DRAWN)[["estimate", "lower", "upper"]]
        shown = shown.clip(*_DRAWN_RATIOS) if self.is_ratio else shown
        names, rows = canvas.literal(shown.index), range(len(shown))
        title = f"{self.name}s{', with 95% intervals' if self.has_intervals else ''}"
        title += canvas.first_of(len(shown), len(self.drawn), "effects")
        size = 4.4 + canvas.inches(names), 1.1 + 1.2 * canvas.ROW_INCHES * len(shown)
        ax = canvas.start(ax, title, *size)
        if self.is_ratio:
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter(ticker.NullFormatter())
        ax.axvline(float(self.is_ratio), color=canvas.GREY, linewidth=1)
        ax.hlines(rows, shown["lower"], shown["upper"], color=canvas.BLUE)
        ax.plot(shown["estimate"], rows, "s", color=canvas.BLUE, markersize=5)
        if self.is_ratio and np.ptp(np.log10(ax.get_xlim())) < 2.5:  # too few powers of ten
            ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        canvas.name_rows(ax, names)
        ax.set_xlabel(f"{self.name} (logarithmic scale)" if self.is_ratio else self.name)
        return ax


def _written(value: float, precision: float) -> str:
    """With the decimals that show two or three digits of `precision`."""
    decimals = round(1.5 - np.log10(precision)) if 0 < precision < np.inf else 2
    if decimals > _MOST_DECIMALS or abs(value) >= _LARGEST:
        return f"{value:.3g}"
    return f"{value:,.{max(decimals, 0)}f}"
