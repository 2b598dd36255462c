"""How well a predictor will do on new rows, by repeated cross-validation of all that made it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from beamstep.execution import Execution
from beamstep.inputs import Design
from beamstep.inputs.arguments import RandomState, check_integer, check_number, seed_from
from beamstep.metrics import Observed, weighted_quantile
from beamstep.results.base import pd
from beamstep.results.diagnostics import calibration, outcomes, roc_curve, survival_outcome
from beamstep.results.prediction import Predictor
from beamstep.results.printing import counted
from beamstep.validation.cost import affordable
from beamstep.validation.held_out import HeldOut, Predictions, limits
from beamstep.validation.repeats import Fold
from beamstep.validation.repetition import Repetition

_MOST_REPEATS = 1000
_GROUPS = 10  # of the calibration curve
_ROC_POINTS = 200


def validate(
    result: Predictor,
    folds: Any,
    repeats: int,
    level: float,
    horizon: float | None,
    effort: float | None,
    random_state: RandomState,
    n_jobs: int | None,
    progress: bool | None,
) -> "pd.DataFrame":
    repeats, seed = check_integer(repeats, "repeats", 1, _MOST_REPEATS), seed_from(random_state)
    level = check_number(level, "level", above=0, maximum=1 - 1e-12)
    repetition, predictor, cut = Repetition.of(result, folds), result.judged()[0], ""
    if effort is not None:
        effort = check_number(effort, "effort", above=0, infinite=True)
        folds, repeats, cut = affordable(repetition, predictor, folds, repeats, effort)
    design, units, dealt = (
        repetition.design,
        repetition.units,
        repetition.deal(folds, repeats, seed),
    )
    horizon, usual = _horizon(design, horizon), repetition.recipe.execution
    execution = Execution(
        usual.n_jobs if n_jobs is None else n_jobs, usual.progress if progress is None else progress
    )
    by_fold = repetition.run(partial(Predictions.of, horizon), dealt, execution)

    fold_of_row = np.repeat(np.arange(len(dealt)), [len(fold.held_out) for fold in dealt])
    repeat_of_row = np.array([fold.repeat for fold in dealt])[fold_of_row]
    unit_of_row = np.hstack([units.held_out_by(fold) for fold in dealt])
    about = design.schema, predictor.mixture.theta, horizon
    held_out = HeldOut(
        *about,
        _stacked(dealt),
        Predictions(*map(np.concatenate, zip(*by_fold, strict=True))),
        fold_of_row,
        unit_of_row if units.name in ("clusters", "blocks") else None,
    )
    own = Predictions.of(horizon, predictor, design, design)
    apparent = HeldOut(
        *about, Observed(**design.vectors()), own, np.zeros(design.n_rows, np.intp)
    ).measure()
    validated = held_out.measure()
    errors = held_out.standard_errors(units, unit_of_row, repeat_of_row, seed)
    rows = [
        (apparent[name], value, *limits(name, value, error, units.count, level))
        for (name, value), error in zip(validated.items(), errors, strict=True)
    ]
    names = pd.Index(list(validated), name="metric")
    table = pd.DataFrame(rows, names, ["apparent", "validated", "lower", "upper"])
    n_repeats = dealt[-1].repeat + 1
    plan = {"folds": len(dealt) // n_repeats, "repeats": n_repeats, "random_state": seed}
    note = _describe(repetition, level, **plan) + cut
    if horizon is not None:
        note += f" The Brier score is that of survival up to time {horizon:g}."
    table.attrs |= plan | {"note": note, "horizon": horizon}
    table.attrs |= _curves(held_out.take(repeat_of_row == 0))
    return table


def _horizon(design: Design, given: float | None) -> float | None:
    """None where no row has one chance of surviving: in other families, or with late entry."""
    if design.event is None or (design.start is not None and np.ptp(design.start) > 0):
        if given is not None:
            raise ValueError(
                "horizon applies only to family='cox', with rows that are followed from the "
                "start. Leave it out."
            )
        return None
    if given is None:
        return weighted_quantile(design.y, design.row_weights * design.event, 0.5)
    return check_number(given, "horizon", maximum=float(design.y.max()))


def _stacked(folds: list[Fold]) -> Observed:
    parts = [fold.design.take(fold.held_out).vectors() for fold in folds]
    return Observed(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _curves(rows: HeldOut) -> dict[str, dict[str, list[Any]]]:
    """Their columns as plain lists, since pandas copies and compares a table's `attrs`."""
    schema, (means, linear, survival) = rows.schema, rows.predictions
    if not schema.traits.is_survival:
        parts = outcomes(schema, rows.observed, means, rows.theta)
    elif rows.horizon is not None:
        parts = [survival_outcome(rows.observed, means, 1 - survival, lambda _: survival)]
    else:
        return {}
    frames = [calibration(one, _GROUPS, schema.classes is not None, rows.horizon) for one in parts]
    if len(parts) > 1:
        frames = [own.assign(**{"class": one.name}) for own, one in zip(frames, parts, strict=True)]
    curves = {"calibration": pd.concat(frames).to_dict("list")}
    if schema.traits.response == "binary":
        score = linear if rows.observed.offset is None else linear + rows.observed.offset
        rates = np.array(roc_curve(replace(parts[0], prediction=score)))
        shown = np.unique(np.linspace(0, rates.shape[1] - 1, _ROC_POINTS).round().astype(np.intp))
        names = "false_positive_rate", "sensitivity"
        curves["roc"] = dict(zip(names, rates[:, shown].tolist(), strict=True))
    return curves


def _describe(
    repetition: Repetition, level: float, folds: int, repeats: int, random_state: int
) -> str:
    name = repetition.units.name
    whole = "" if name == "rows" else f" that keep {'the given ' * (name == 'folds')}{name} whole"
    return (
        "apparent is from the training rows, which flatter the model. validated, with its "
        f"{100 * level:g}% interval, is from rows that were held out while the whole method was "
        f"repeated: {counted(repeats, 'round')} of {folds} folds{whole} "
        f"(random_state={random_state})."
    )
