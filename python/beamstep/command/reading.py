"""The reader's findings as the command reports them: notes as they come, problems in one line."""

import sys
from argparse import Namespace
from dataclasses import fields
from typing import Any

from beamstep.reading import FileOptions, Roles, read_table
from beamstep.reading.findings import as_flags


def file_options(arguments: Namespace) -> FileOptions:
    return FileOptions(*(getattr(arguments, option.name) for option in fields(FileOptions)))


def read_file(arguments: Namespace, roles: Roles) -> Any:
    """The table, whose index holds the row numbers that a spreadsheet shows."""
    source = sys.stdin.buffer if str(arguments.file) == "-" else arguments.file
    reading = read_table(source, file_options(arguments), roles)
    for message in reading.notes:
        note(message)
    if not reading.problems:
        return reading.table
    messages = [problem.message for problem in reading.problems]
    if len(messages) > 1:
        numbered = (f"({number}) {message}" for number, message in enumerate(messages, 1))
        messages = [f"{len(messages)} problems.", *numbered]
    if remedy := reading.remedy():
        messages.append(f"To go on, add: {as_flags(remedy)}")
    raise ValueError(f"{arguments.file}: {' '.join(messages)}")


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)
