"""`beamstep select` and `beamstep example`."""

import warnings
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from beamstep.command.reading import note, read_file
from beamstep.command.writing import check_outputs, in_command_terms, write_csv
from beamstep.datasets import load_diabetes
from beamstep.families import FAMILIES
from beamstep.inputs import DataOptions
from beamstep.inputs.arguments import check_choice, listing
from beamstep.inputs.formula import has_times, has_trials
from beamstep.inputs.tables import check_unique
from beamstep.methods.multipath import multipath_aic
from beamstep.methods.selection import Select, select
from beamstep.reading import Roles
from beamstep.results.multipath import MultiPathResult
from beamstep.results.notes import BeamstepWarning
from beamstep.results.printing import Printout, Section
from beamstep.results.validated import validation_section

# An option of the command that has the name of one of the library's is passed on as it is.
_PASSED_ON = {*Select.arguments(), *DataOptions.__optional_keys__, "n_jobs", "progress"}
_OUTPUTS = ("save", "models", "stability", "report")


@dataclass(frozen=True)
class Call:
    """The library call that a command line stands for."""

    method: Callable[..., MultiPathResult]
    frame: Any
    options: dict[str, Any]
    arguments: Namespace

    @property
    def target(self) -> Any:
        given = self.arguments
        parts = tuple(filter(None, (given.start, given.target, given.event)))
        return parts if given.event else given.target

    def run(self) -> MultiPathResult:
        frame, formula = self.frame, self.arguments.formula
        columns = _given_columns(self.arguments)
        with in_command_terms(frame.index, columns), warnings.catch_warnings():
            warnings.simplefilter("ignore", BeamstepWarning)  # the summary has them
            if formula:
                return self.method(formula, data=frame, **self.options)
            return self.method(frame, self.target, **self.options)


def run_example(arguments: Namespace) -> None:
    check_outputs({name: getattr(arguments, name) for name in _OUTPUTS}, ())
    print("Progression of diabetes after one year, in 442 patients (Efron et al. 2004).\n")
    _deliver(select(*load_diabetes(), random_state=0), arguments)
    print("\nFor your own data: beamstep select data.csv --target y --report out.html")


def run_select(arguments: Namespace) -> None:
    given = vars(arguments)
    inputs = [arguments.file, *map(Path, arguments.imputations or ())]
    check_outputs({name: given[name] for name in _OUTPUTS}, inputs)
    _deliver(prepare_call(arguments).run(), arguments)


def prepare_call(arguments: Namespace, read: Callable[[Namespace, Roles], Any] = read_file) -> Call:
    given = vars(arguments)
    options = {name: given[name] for name in _PASSED_ON if given.get(name) is not None}
    options["L"], family = given.get("L", Select.L), _family(arguments)
    if arguments.published and (own := options.keys() & {"max_models", "effort"}):
        raise ValueError(f"--{own.pop().replace('_', '-')} does not go with --published.")
    method = multipath_aic if arguments.published else select
    if family:
        options["family"] = family
    options["feature_groups"] = _groups(arguments)
    options |= _constraints(arguments)

    roles = _roles(arguments, family)
    if arguments.imputations:
        options["imputations"] = _imputations(arguments, roles)
        arguments.missing = arguments.missing or "impute"
    frame = read(arguments, roles)
    if arguments.order:
        frame[arguments.target] = _in_order(frame[arguments.target], arguments.order)
    for role in ("strata", "clusters"):
        if given[role] is not None:
            options[role] = frame[given[role]]
    # Labels of strata and clusters are not candidates, unless they are asked for by name.
    frame = frame.drop(columns=list(set(roles.labels) - roles.asked))
    return Call(method, frame, options, arguments)


def _imputations(arguments: Namespace, roles: Roles) -> int | list[Any]:
    first, *others = arguments.imputations
    if first.isdecimal() and not others:
        return int(first)
    own = vars(arguments) | {"missing": "impute"}  # a copy's response may keep its gaps
    return [read_file(Namespace(**own | {"file": Path(name)}), roles) for name in (first, *others)]


def _family(arguments: Namespace) -> str | None:
    if arguments.start and not arguments.event:
        raise ValueError("--start goes with --event, and the stop as --target.")
    has_survival = arguments.event or (arguments.formula and has_times(arguments.formula))
    is_judged = arguments.report or arguments.validate is not False
    if arguments.horizon is not None and not (has_survival and is_judged):
        raise ValueError("--horizon goes with a survival time, and validation or --report.")
    implied = {
        "ordinal": arguments.order,
        "cox": arguments.event,
        "binomial": arguments.trials or (arguments.formula and has_trials(arguments.formula)),
        "poisson": arguments.exposure,
    }
    family = arguments.family or next((name for name, sign in implied.items() if sign), None)
    if family is None:
        return None
    is_survival = FAMILIES[check_choice(family, "family", FAMILIES)].is_survival
    if arguments.event and (not is_survival or arguments.formula):
        raise ValueError("--event goes with --family cox and the time as --target.")
    if arguments.order and not (FAMILIES[family].has_thresholds and arguments.target):
        raise ValueError("--order goes with --family ordinal and --target.")
    if is_survival and not (arguments.event or arguments.formula):
        raise ValueError("--family cox needs --event, the column that is 1 for an event.")
    return str(family)


def _in_order(target: pd.Series, order: list[str]) -> Any:
    check_unique(order, "--order class")
    classes = target.dropna().unique().tolist()
    by_text = {str(label).removesuffix(".0"): label for label in classes}
    if unlisted := [text for text in by_text if text not in order]:
        raise ValueError(f"--order must list every class, but lacks {listing(unlisted)}.")
    return pd.Categorical(target, [by_text[text] for text in order if text in by_text], True)


def _groups(arguments: Namespace) -> dict[str, list[str]] | None:
    if arguments.group is None:
        return None
    check_unique([group[0] for group in arguments.group], "--group")
    return {name: terms for name, *terms in arguments.group}


def _constraints(arguments: Namespace) -> dict[str, Any]:
    """Those that the library takes as dicts."""
    options: dict[str, Any] = {}
    for option in ("costs", "signs"):
        if pairs := getattr(arguments, option):
            check_unique([name for name, _ in pairs], f"--{option}")
            options[option] = dict(pairs)
    for term, *needed in arguments.requires or ():
        if not needed:
            raise ValueError(f"--requires {term} must go on to name the terms that it needs.")
        options.setdefault("requires", {}).setdefault(term, []).extend(needed)
    return options


def _given_columns(arguments: Namespace) -> dict[str, str]:
    """The user's columns, by what the library calls them."""
    names = {"time" if arguments.event else "y": arguments.target}
    names |= {
        role: getattr(arguments, role)
        for role in ("start", "event", "weights", "offset", "exposure", "trials")
    }
    return {role: name for role, name in names.items() if name is not None}


def _roles(arguments: Namespace, family: str | None) -> Roles:
    columns = list(_given_columns(arguments).values())
    has_classes = FAMILIES[family].has_classes if family else not arguments.published
    has_classes = has_classes and not arguments.trials
    grouped = [term for group in arguments.group or () for term in group[1:]]
    return Roles(
        required=columns,
        named=[*(arguments.force or ()), *grouped],
        formula=arguments.formula,
        family=family
        or ("cox" if arguments.formula and has_times(arguments.formula) else "gaussian"),
        factors=arguments.factor or (),
        labels=[name for name in (arguments.strata, arguments.clusters) if name is not None],
        numeric=[name for name in columns if not (has_classes and name == arguments.target)],
        weights=arguments.weights,
        excluded=arguments.exclude or (),
    )


def _deliver(result: MultiPathResult, arguments: Namespace) -> None:
    try:
        print(result.summary(), flush=True)
    finally:  # a reader that stops early, such as `head`, must not cost the files
        write_tables(result, arguments)
        validation = _validate_and_report(result, arguments)
    if validation:
        print(f"\n{Printout(validation)}")
    for name in _OUTPUTS:
        if getattr(arguments, name):
            note(f"wrote {getattr(arguments, name)}")


def write_tables(result: MultiPathResult, arguments: Namespace) -> None:
    if arguments.save:
        result.save(arguments.save)
    if arguments.models:
        models = result.plausible_models.models
        write_csv(models.assign(variables=models["variables"].map(" + ".join)), arguments.models)
    if arguments.stability:
        scores = result.stability.pi.to_frame("stability")
        scores = scores.assign(standard_error=result.stability.standard_error)
        write_csv(scores.reset_index(names="term"), arguments.stability)


def _validate_and_report(result: MultiPathResult, arguments: Namespace) -> Section | None:
    wanted, horizon, section = arguments.validate, arguments.horizon, None
    if wanted is not False:
        section = validation_section(result, horizon=horizon, effort=None if wanted else 1)
    if arguments.report:
        # Where there is no table, the report finds the reason again.
        shown = section is not None and (True if section.table is None else section.table)
        result.report(arguments.report, horizon=horizon, validate=shown)
    return section
