"""A result in words and tables, printed as text or as HTML."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 20
_MOST_NAMES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Section:
    """A heading, then sentences, then a table, of which only the first `rows` are printed."""

    heading: str
    lines: tuple[str, ...] = ()
    table: pd.DataFrame | None = None
    rows: int = _MOST_ROWS
    chapter: str = "Results"  # where a report puts it

    def _shown(self) -> tuple[pd.DataFrame | None, tuple[str, ...]]:
        """The table as it is printed, and a note of what was left out."""
        if self.table is None or self.table.empty:
            return None, ()
        hidden = len(self.table) - self.rows
        shown = self.table.head(self.rows).apply(_cells)
        return shown, (f"... and {hidden:,} more",) if hidden > 0 else ()


class Printout:
    """What `summary()` returns: print it, or leave it last in a notebook cell."""

    def __init__(self, *sections: Section, warnings: tuple[str, ...] = ()) -> None:
        self.body, self.warnings = sections, warnings
        self.sections = (*sections, Section("Warnings", warnings)) if warnings else sections

    def __repr__(self) -> str:
        blocks = []
        for section in self.sections:
            shown, note = section._shown()
            rows = () if shown is None else (shown.to_string(index_names=False),)
            blocks.append("\n".join((section.heading, *section.lines, *rows, *note)))
        return "\n\n".join(blocks)

    def __contains__(self, text: str) -> bool:
        return text in str(self)

    def _repr_html_(self) -> str:
        parts = []
        for section in self.sections:
            shown, note = section._shown()
            parts.append(f"<h4>{escape(section.heading)}</h4>")
            parts += [f"<p>{escape(line)}</p>" for line in section.lines]
            if shown is not None:
                parts.append(shown.to_html(border=0, index_names=False))
            parts += [f"<p>{line}</p>" for line in note]
        # These classes keep Jupyter from reading the dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def counted(count: float, noun: str) -> str:
    """For instance "1 model" or "1,200 models"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str] | tuple[str, ...]) -> str:
    """The first few names, and a count of the rest."""
    hidden = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {hidden:,} more" if hidden > 0 else "")


def _cells(column: pd.Series) -> pd.Series:
    """A column that was rounded to three places shows all three, so that its points line up."""
    if column.dtype.kind == "f" and column.abs().max() < 100 and column.equals(column.round(3)):
        return column.map("{:.3f}".format)
    return column.astype(object).map(_cell)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(str, value)) or "(none)"
    if isinstance(value, float):
        return f"{value:.2f}" if 100 <= abs(value) < 1e9 else f"{value:.4g}"
    return str(value)
