"""What reading a file has to tell the user."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Problem:
    """A reason not to use the table. `remedy` has the options that get past it, if any do."""

    message: str
    remedy: Mapping[str, list[str]] = field(default_factory=dict)  # as {"na": ["?"]}


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def note(self, message: str) -> None:
        self.notes.append(message)

    def problem(self, message: str, **remedy: list[str]) -> None:
        self.problems.append(Problem(message, remedy))

    def remedy(self) -> dict[str, list[str]]:
        """The options that get past all problems at once, or none if some problem has none."""
        merged: dict[str, dict[str, None]] = {}
        for problem in self.problems:
            if not problem.remedy:
                return {}
            for option, values in problem.remedy.items():
                merged.setdefault(option, {}).update(dict.fromkeys(values))
        return {option: list(values) for option, values in merged.items()}


def as_flags(remedy: Mapping[str, Sequence[str]]) -> str:
    """Options as they are typed in a shell."""
    words = []
    for option, values in remedy.items():
        flag = f"--{option.replace('_', '-')}"
        if any(value.startswith("-") for value in values):  # which would pass for an option
            words += [f"{flag}={shlex.quote(value)}" for value in values]
        else:
            words += [flag, *map(shlex.quote, values)]
    return " ".join(words)
