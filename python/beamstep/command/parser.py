"""The command line's options. One that is not given is left to the library's default."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from beamstep import __version__
from beamstep.study import command as study


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        prog="beamstep",
        description="Find all the good regression models, and how stable their terms are.",
        epilog="Try: beamstep example",
    )
    parser.add_argument("--version", action="version", version=f"beamstep {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    example = commands.add_parser(
        "example",
        help="analyse the diabetes data that comes with beamstep",
        description="Print the supported terms and the good models for the progression of diabetes "
        "in 442 patients (Efron et al. 2004).",
    )
    _add_outputs(example)
    example.set_defaults(run=_lazily("selection", "run_example"))

    select = commands.add_parser(
        "select",
        help="find the supported terms and the good models of a data file",
        description="Print the terms that the data support, all the good models, and each term's "
        "stability over resamples.",
        epilog="Example: beamstep select data.csv --target y --report out.html",
    )
    add_analysis(select)
    _add_outputs(select)
    select.set_defaults(run=_lazily("selection", "run_select"))

    predict = commands.add_parser(
        "predict",
        help="predict new rows from a saved result",
        description="Write one CSV row of predictions for each row of a data file, averaged over "
        "the plausible models.",
        epilog="Example: beamstep predict model.beamstep new.csv --output predictions.csv",
    )
    _add_prediction(predict)
    predict.set_defaults(run=_lazily("prediction", "run_predict"))

    app = commands.add_parser(
        "app",
        help="explore a data file in the browser",
        description="Serve the interactive app to this computer alone, and print its address.",
    )
    app.add_argument("file", nargs="?", type=Path, help="a table to open, as for select")
    app.add_argument("--port", type=_port, default=0, metavar="N", help="default: any free one")
    app.add_argument("--no-browser", action="store_true", help="only print the address")
    app.set_defaults(run=lambda given: import_module("beamstep.app").run_app(given))

    study.add_parser(commands)
    return parser


def add_analysis(parser: argparse.ArgumentParser) -> None:
    """The options of `select` that decide its result."""
    _add_file(parser)
    _add_columns(parser)
    _add_search(parser)


def _lazily(module: str, function: str) -> Callable[[argparse.Namespace], None]:
    def run(arguments: argparse.Namespace) -> None:
        getattr(import_module(f"beamstep.command.{module}"), function)(arguments)

    return run


def _several(metavar: str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "metavar": metavar}


def _named_number(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    with suppress(ValueError):
        if name:
            return name, float(f"{value}1" if value in ("+", "-") else value)
    raise argparse.ArgumentTypeError(f"{text!r} is not a name, = and a number or a sign")


def _character(text: str) -> str:
    character = "\t" if text in ("tab", r"\t") else text
    if len(character) != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not one character")
    return character


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a text encoding") from None
    return name


def _dispersion(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give auto or a number, not {text!r}") from None


def _limit(text: str) -> int | None:
    if text.lower() != "none" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number nor 'none'")
    return int(text) if text.isdecimal() else None


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**16:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        help="a table with a header: text, which may be compressed, Excel, Parquet, Feather, "
        "Stata, SPSS, SAS or RDS; - for standard input",
    )
    add = parser.add_argument_group("reading the file").add_argument
    mark: dict[str, Any] = {"type": _character, "metavar": "CHAR"}
    add("--separator", **mark, help="default: whichever of , ; | tab or space the file has")
    add("--decimal", **mark, help="the decimal mark (default: the one that the numbers show)")
    add("--thousands", **mark, help="the mark that groups digits (default: likewise)")
    add("--encoding", type=_encoding, metavar="NAME", help="default: UTF-8, UTF-16 or cp1252")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first with the columns named)")
    add("--na", **_several("TEXT"), help="marks of a missing value, in place of NA, N/A, NaN, NULL")
    add("--summary-rows", choices=("drop", "keep"), help="for rows that look like totals or means")


def _add_columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to model")
    response = group.add_mutually_exclusive_group(required=True).add_argument
    response("--target", metavar="COLUMN", help="the response; all other columns are candidates")
    response("--formula", help="in place of --target, such as 'y ~ a * b + log(c)'")
    add = group.add_argument
    add(
        "--family",
        help="gaussian, binomial, poisson, negative_binomial, gamma, tweedie, multinomial, ordinal "
        "or cox (default: binomial for two values, multinomial for labels, ordinal with --order, "
        "cox with an event, else gaussian)",
    )
    add("--power", type=float, help="for tweedie: the power of the mean in the variance (1.5)")
    add("--order", **_several("CLASS"), help="for ordinal: the target's classes, lowest first")
    add("--event", metavar="COLUMN", help="for cox: 1 if the --target time is an event, else 0")
    add("--start", metavar="COLUMN", help="for cox: a row is at risk only after this time")
    add("--weights", metavar="COLUMN", help="the weight of each row")
    add("--weight-type", metavar="NAME", help="frequency, sampling, precision or likelihood")
    add("--clusters", metavar="COLUMN", help="groups of dependent rows, such as patients")
    add(
        "--dispersion",
        type=_dispersion,
        metavar="X",
        help="auto (default) allows for weights, clusters and overdispersion; 1 for none of them",
    )
    add("--offset", metavar="COLUMN", help="added to the linear predictor")
    add("--exposure", metavar="COLUMN", help="what the mean is in proportion to; implies poisson")
    add("--trials", metavar="COLUMN", help="the trials among which --target counts the events")
    add("--force", **_several("TERM"), help="keep these in every model")
    add("--exclude", **_several("TERM"), help="leave these out")
    add("--factor", **_several("COLUMN"), help="treat these as categories, whatever they hold")
    add(
        "--group",
        nargs="+",
        action="append",
        metavar=("NAME", "TERM"),
        help="terms that enter together under this name; may be repeated",
    )
    repeated: dict[str, Any] = {"nargs": "+", "action": "append"}
    add(
        "--never-together", **repeated, metavar="TERM", help="at most one of these; may be repeated"
    )
    add(
        "--requires",
        **repeated,
        metavar=("TERM", "NEEDED"),
        help="the first term enters only with the others; may be repeated",
    )
    add("--costs", **_several("TERM=COST"), type=_named_number, help="the other terms are free")
    add("--budget", type=float, help="the most that a model's terms may cost")
    add(
        "--signs",
        **_several("TERM=SIGN"),
        type=_named_number,
        help="such as dose=+ age=-: a model counts only with these signs",
    )
    policies = ("error", "drop", "indicate", "impute")
    add("--missing", choices=policies, help="for rows with gaps (default: error)")
    add(
        "--imputations", **_several("N|FILE"), help="how many (10), or completed copies of the file"
    )


def _add_search(parser: argparse.ArgumentParser) -> None:
    whole: dict[str, Any] = {"type": int, "metavar": "N"}
    real: dict[str, Any] = {"type": float, "metavar": "X"}
    add = parser.add_argument_group("the search").add_argument
    add(
        "--published",
        action="store_true",
        help="run multipath_aic, as published: AIC, --Delta 2, --tau 0.6, gaussian",
    )
    add("-K", "--K", **whole, help="the most terms added (default: as the data ask)")
    add("--eps", **real, help="by how much a child must beat its parent (default: 1e-6)")
    add("--delta", **real, help="how far a child may trail its best sibling (default: 2)")
    limit: dict[str, Any] = {"type": _limit, "default": argparse.SUPPRESS, "metavar": "N"}
    add("-L", "--L", **limit, help="models kept a step, or none (default: 100)")
    add("--criterion", metavar="NAME", help="ebicc (default), aic, aicc, bic or ebic")
    add("--ebic-gamma", **real, help="for ebic and ebicc (default: 1)")
    add("--separation", choices=("keep", "exclude"), help="for separated models (default: keep)")

    add = parser.add_argument_group("stability and plausible models").add_argument
    add("-B", "--B", **whole, help="draws, or pairs of them (default: 100)")
    add("--resampling", metavar="NAME", help="bootstrap (default), subsample, complementary_pairs")
    add("--resample-fraction", **real, help="default: 0.8 for the bootstrap, otherwise 0.5")
    add("--strata", metavar="COLUMN", help="draw within these; for cox, each has its own baseline")
    add("--block-length", **whole, help="draw runs of this many rows")
    add("--seed", "--random-state", dest="random_state", **whole, help="default: a fresh one")
    add("--Delta", **real, help="how far a plausible model may trail the best (default: 6)")
    add("--tau", **real, help="the least mean stability of a plausible model (default: 0)")
    add("--max-models", **whole, help="the most models listed (default: 5000)")
    add("--effort", **real, help="for proving the list complete (default: 1, about a second)")
    add("--n-jobs", **whole, help="threads (default: one for each core)")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on a terminal")


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("validation").add_argument(
        "--validate",
        action=argparse.BooleanOptionalAction,
        help="repeat the whole selection on 100 folds (default: on fewer, if the search is slow)",
    )
    add = parser.add_argument_group("files to write").add_argument
    file: dict[str, Any] = {"type": Path, "metavar": "FILE"}
    add("--report", **file, help="an HTML page with tables and plots")
    add(
        "--horizon",
        type=float,
        metavar="TIME",
        help="for cox: the time at which survival is judged",
    )
    add("--save", **file, help="the result, for beamstep predict or beamstep.load")
    add("--models", **file, help="the plausible models, as CSV")
    add("--stability", **file, help="the stability scores, as CSV")


def _add_prediction(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, help="a file from beamstep select --save")
    _add_file(parser)
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--keep", **_several("COLUMN"), help="copy these to the output, such as identifiers")
    add("--model", type=int, metavar="N", help="use this plausible model alone; 0 is the best")
    for role in ("--offset", "--exposure"):
        add(role, metavar="COLUMN", help="default: the column that select was given")
    add("--times", **_several("TIME"), type=float, help="for cox: add the survival up to these")
    add(
        "--missing",
        choices=("error", "blank"),
        help="for gaps: stop, or leave them blank (default: fill them if select kept such rows)",
    )
