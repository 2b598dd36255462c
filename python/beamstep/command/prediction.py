"""`beamstep predict`."""

import re
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from beamstep.command.reading import read_file
from beamstep.command.writing import check_outputs, in_command_terms, write_csv
from beamstep.inputs.exposure import with_exposure
from beamstep.inputs.tables import check_unique
from beamstep.reading import Roles
from beamstep.results.multipath import MultiPathResult
from beamstep.results.plausible import PlausibleModels
from beamstep.results.prediction import Predictor
from beamstep.storage import load


def run_predict(arguments: Namespace) -> None:
    check_outputs({"output": arguments.output}, [arguments.result, arguments.file])
    predictor = _predictor(arguments)
    schema, keep = predictor.mixture.schema, arguments.keep or []
    required = schema.required(predictor.mixture.columns)
    shifts = {"offset": arguments.offset, "exposure": arguments.exposure}
    for role, given in shifts.items():
        if given:
            usual = getattr(schema, f"{role}_column")
            required = [name for name in required if name != usual] + [given]
    levels = {
        re.sub(r"^C\(`?(.*?)`?(,.*)?\)$", r"\1", name): own for name, own in schema.levels.items()
    }
    labels = [name for name in schema.strata.sources if arguments.times and name not in required]
    named = schema.required(np.arange(len(schema.column_names)))
    complete, helping = required, []
    if schema.gaps and arguments.missing is None:  # only an offset can't be filled
        arguments.missing, for_offset = "blank", {*schema.required([]), arguments.offset}
        complete = [name for name in required if name in for_offset]
        helping = named if schema.gaps.precision is not None else []
    read = [*required, *helping]
    roles = Roles(
        required=required,
        named=named,
        helping=helping,
        formula=getattr(schema.encoder, "text", None),
        numeric=[name for name in read if name not in levels],
        copied=keep,
        labels=labels,
        levels={name: levels[name] for name in read if name in levels},
    )
    frame = read_file(arguments, roles)
    rows = frame.dropna(subset=[*complete, *labels])
    with in_command_terms(rows.index):
        columns = _predictions(predictor, rows, with_exposure(**shifts))
        if times := arguments.times:
            survival = predictor.predict_survival(rows, times, offset=arguments.offset)
            columns |= zip([f"survival_{time:.15g}" for time in times], survival.T, strict=True)
    check_unique([*keep, *columns], "output column")
    write_csv(frame[keep].join(pd.DataFrame(columns, rows.index)), arguments.output)


def _predictor(arguments: Namespace) -> Predictor:
    result = load(arguments.result)
    if not isinstance(result, Predictor):
        kind = type(result).__name__
        raise ValueError(
            f"{arguments.result} holds a {kind}. Choose one of its models, and save that."
        )
    if not isinstance(result, MultiPathResult | PlausibleModels):
        if arguments.model is not None:
            raise ValueError(f"--model has no meaning: {arguments.result} holds one predictor.")
        return result
    plausible = result.plausible_models if isinstance(result, MultiPathResult) else result
    if not len(plausible):
        raise ValueError(f"{arguments.result} has no plausible model. Select with a lower --tau.")
    with in_command_terms(()):
        return plausible if arguments.model is None else plausible.model(arguments.model)


def _predictions(predictor: Predictor, rows: Any, offset: Any) -> dict[str, Any]:
    schema, values = predictor.mixture.schema, predictor.predict(rows, offset=offset)
    if schema.classes is None:
        return {"relative_risk" if schema.traits.is_survival else "prediction": values}
    # As objects, whole-number classes stay whole beside blank rows.
    labels = pd.Series(predictor.predict_class(rows, offset=offset), rows.index, dtype=object)
    classes = schema.classes[1:] if schema.traits.response == "binary" else schema.classes
    shares = zip(classes, values.reshape(len(rows), len(classes)).T, strict=True)
    return {"prediction": labels, **{f"probability_{label}": share for label, share in shares}}
