"""How a result came from its rows, so that all of it can be repeated on others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from beamstep.execution import Execution
from beamstep.inputs import Design
from beamstep.inputs.draws import private
from beamstep.results.base import Result
from beamstep.results.training import Borrowed, Training

Part = TypeVar("Part", bound=Result)
Function = TypeVar("Function", bound=Callable[..., Any])


class Step(NamedTuple):
    """`function(result, *arguments, **options)` gives the next result."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Recipe:
    """A method, the rows that it ran on, and the steps from what it returned to one result."""

    method: Any
    training: Training | None
    execution: Execution
    n_expanded: int = 0  # the models whose children the search scored, a measure of its cost
    steps: tuple[Step, ...] = ()
    uses_draws: bool = True  # whether stability scores can change what the steps lead to

    @classmethod
    def begin(cls, result: Result, method: Any, design: Design, execution: Execution) -> None:
        """Give a method's result its recipe, with the rows that it has kept, or else borrowed."""
        forest: Any = getattr(result, "forest", result)
        kept = getattr(forest, "training", None)
        training = kept if kept and kept.searched else Borrowed.of(design, ())
        expanded = sum(forest.step_counts[:, 0].tolist()) if hasattr(forest, "step_counts") else 0
        usual = Execution(execution.n_jobs, execution.progress)
        cls(method, training, usual, expanded).attach(result)

    def attach(self, result: Result) -> None:
        """The parts of the result get recipes too, unless they have their own."""
        own = vars(result)
        uses_draws = self.uses_draws if result._uses_draws is None else result._uses_draws
        recipe = self if uses_draws == self.uses_draws else replace(self, uses_draws=uses_draws)
        for name, part in own.items():
            if isinstance(part, Result) and part.recipe is None:
                recipe.then(getattr, name).attach(part)
        own["recipe"] = recipe

    def then(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> "Recipe":
        steps = (*self.steps, Step(function, arguments, options))
        return Recipe(
            self.method, self.training, self.execution, self.n_expanded, steps, self.uses_draws
        )

    def follow(self, design: Design, execution: Execution) -> Any:
        """What predicts, after the method and the steps on other rows."""
        method = self.method.for_prediction(self.uses_draws)
        result = method.run(design, execution)
        if not self.steps:
            return method.candidates(result).judged()[0]
        for function, arguments, options in self.steps:
            result = function(result, *arguments, **options)
        return result.judged()[0]

    def __reduce__(self) -> Any:
        """Without the training rows a pickle has no use for the steps, which may hold rows too."""
        if isinstance(self.training, Borrowed):
            return Recipe, (None, None, self.execution)
        return Recipe, tuple(vars(self).values())


def derived(
    part: Part, function: Callable[..., Any], source: Result, *arguments: Any, **options: Any
) -> Part:
    """`part`, which on other rows is `function` of their `source` and these arguments."""
    if source.recipe is not None:
        source.recipe.then(function, *arguments, **options).attach(part)
    return part


def repeatable(member: Function) -> Function:
    """Mark a member that makes a new result by a rule that means the same on any rows."""

    @wraps(member)
    def take(self: Result, *arguments: Any, **options: Any) -> Any:
        part = member(self, *arguments, **options)
        copies = {name: private(value) for name, value in options.items()}
        return derived(part, take, self, *map(private, arguments), **copies)

    return cast(Function, take)
