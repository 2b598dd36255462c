"""`beamstep study`. The work is imported only when it runs, so that --help is quick."""

import argparse
from pathlib import Path


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "study",
        help="run the simulation that compares the prediction methods",
        description="Compare each method's test error with forward stepwise's on simulated data. "
        "Run the same command again to resume an interrupted study.",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("beamstep-study"),
        metavar="FOLDER",
        help="where checkpoints, tables and the figure go (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument(
        "--replications",
        type=int,
        metavar="N",
        help="data sets in each cell (default: 100 at p = 20, and 50 at p = 100)",
    )
    parser.add_argument("--p", type=int, help="run only the table with 20, or 100, columns")
    parser.add_argument(
        "--n-jobs", type=int, metavar="N", help="worker processes (default: one for each core)"
    )
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a progress bar (default: on a terminal)",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from beamstep.study.runner import run_study
    from beamstep.study.tables import as_markdown

    table = run_study(
        arguments.output,
        seed=arguments.seed,
        replications=arguments.replications,
        p=arguments.p,
        n_jobs=arguments.n_jobs,
        progress=arguments.progress,
    )
    print(as_markdown(table))
    print(f"Wrote table.csv, tables.md and figure.png to {arguments.output}")
