"""From the form to a result, by the command's own steps."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NoReturn, Self

from beamstep.app.sources import Source
from beamstep.command.parser import add_analysis
from beamstep.command.reading import file_options
from beamstep.command.selection import Call, prepare_call
from beamstep.inputs.arguments import listing
from beamstep.inputs.formula import Formula
from beamstep.methods.multipath import multipath_aic
from beamstep.methods.selection import Select
from beamstep.reading import FileOptions, Roles
from beamstep.reading.findings import as_flags
from beamstep.results.model import Model
from beamstep.results.multipath import MultiPathResult

# Each is the command's option of that name. The first few take any number of columns.
ROLES = (
    "force",
    "exclude",
    "event",
    "start",
    "weights",
    "offset",
    "exposure",
    "trials",
    "clusters",
    "strata",
)
_SHARED_ROLES = ROLES[:2]
_HAVE_CONTROLS = ("formula", "published", "Delta", "tau")


class FileProblem(ValueError):
    """What the reader found, and the options that get past it, if any do."""

    def __init__(self, message: str, remedy: Mapping[str, list[str]]) -> None:
        super().__init__(message)
        self.remedy = as_flags(remedy)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"More options: {message}.")


@cache
def _parser() -> ArgumentParser:
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_analysis(parser)
    parser.set_defaults(random_state=0, report=None, validate=None, horizon=None)
    return parser


def choices_of(option: str) -> list[str]:
    return next(list(each.choices or ()) for each in _parser()._actions if each.dest == option)


def parse_options(text: str) -> Namespace:
    """Options as `beamstep select` takes them, but for those that name files."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        _parser().error(str(error))
    given = _parser().parse_args(["-", "--target=", *words])
    for name in ("target", *_HAVE_CONTROLS):
        if getattr(given, name) not in (None, False, ""):
            _parser().error(f"--{name} has a control of its own")
    if not " ".join(given.imputations or "1").isdecimal():
        _parser().error("--imputations takes a number here")
    return given


@dataclass(frozen=True)
class Request:
    """All that decides a search. Equal requests give equal results."""

    source: Source
    response: str = ""
    formula: str = ""  # it takes the place of `response`
    family: str = ""
    missing: str = ""
    published: bool = False
    reach: float | None = None  # select's Delta, if it is wider than the default
    roles: Mapping[str, str] = field(default_factory=dict)  # by column or term
    factors: tuple[str, ...] = ()
    rules: tuple[tuple[str, Any], ...] = ()  # an option that may be repeated, and one value of it
    budget: float | None = None
    options: str = ""

    def arguments(self) -> Namespace:
        given = vars(parse_options(self.options))
        given |= {
            "formula": self.formula or None,
            "target": None if self.formula else self.response,
        }
        chosen = {"family": self.family or None, "missing": self.missing or None}
        chosen_numbers = {"budget": self.budget, "Delta": self.reach}
        for name, value in (*chosen.items(), *chosen_numbers.items()):
            given[name] = given[name] if value is None else value
        lists = [*self.rules, *(("factor", name) for name in self.factors)]
        for name, role in self.roles.items():
            if role in _SHARED_ROLES:
                lists.append((role, name))
            else:
                given[role] = name
        for option, value in lists:
            given[option] = [*(given[option] or ()), value]
        return Namespace(**given)

    def run(self) -> "Analysis":
        arguments, readings = self.arguments(), []

        def read(arguments: Namespace, roles: Roles) -> Any:
            options = file_options(arguments)
            reading = self.source.read(options, roles)
            if reading.problems:
                message = " ".join(problem.message for problem in reading.problems)
                raise FileProblem(message, reading.remedy())
            readings.append((options, roles, tuple(reading.notes), tuple(reading.table)))
            return reading.table

        call = prepare_call(arguments, read)
        options, roles, notes, columns = readings[0]
        if self.formula:
            names = tuple(call.frame)
            Formula.parse(self.formula, names, names, roles.family).check_savable()
        if self.published:
            if own := call.options.keys() & {"max_models", "effort"}:
                raise ValueError(f"The published method takes no {listing(own)}.")
            # Unlike the command, the app suggests the family for this method too.
            call = replace(call, method=multipath_aic, options={"family": None} | call.options)
        return Analysis(self, call, call.run(), options, roles, notes, columns)

    @staticmethod
    def reach_for(Delta: float, published: bool) -> float | None:
        """Up to select's default, and in the published method, Delta needs no new search."""
        return None if published or Delta <= Select.Delta else Delta


def is_shared(role: str) -> bool:
    return role in _SHARED_ROLES


@dataclass(frozen=True, eq=False)
class Analysis:
    request: Request
    call: Call
    result: MultiPathResult
    file_options: FileOptions
    roles: Roles
    notes: tuple[str, ...]  # the reader's
    columns: tuple[str, ...]  # that it read

    def at(self, Delta: float, tau: float) -> Self:
        return replace(self, result=self.result.refilter(Delta=Delta, tau=tau))

    def without(self, term: str) -> tuple[Model, float, bool]:
        """The best model that lacks a term, how far its score trails, and whether that is proven.

        The term is priced out of the budget. Excluding it would change the number of candidates,
        on which the extended BIC depends, and the scores could not be compared.
        """
        options = self.call.options
        budget = options.get("budget", 0)
        costs = {**options.get("costs", {}), term: 2 * budget + 1}
        priced = {**options, "costs": costs, "budget": budget, "B": 5, "Delta": 0, "tau": 0}
        found = replace(self.call, options=priced).run().plausible_models
        cost = found.best_score - self.result.plausible_models.best_score
        return found.model(0), cost, found.proven_optimal
