"""Use all that a result offers. Each part must work, or raise a ValueError or TypeError of ours."""

import dis
import inspect
import traceback
from contextlib import contextmanager

from matplotlib.figure import Figure

from beamstep.results.base import Result

_ACCESSORS = (
    *("summary", "best_model", "path", "grid", "refilter", "evaluate", "coefficients", "ratios"),
    *("model", "predict", "predict_class", "select"),
)


@contextmanager
def refusals(messages):
    """Note a deliberate refusal. An error that escapes from a library goes on."""
    try:
        yield
    except (ValueError, TypeError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        # The core's errors surface in the frame that called it.
        names = {*frame.f_code.co_names, dis.opname[frame.f_code.co_code[frame.f_lasti]]}
        is_ours = frame.f_globals["__name__"].startswith("beamstep")
        if not (is_ours and names & {"RAISE_VARARGS", "RERAISE", "_core"}):
            raise
        messages.append(str(error))


def values_of(result, X, y, messages, prefix=""):
    """{name: value} of the public attributes and cheap methods, and of the results among them."""
    given = {"index": 0, "size": 0, "X": X, "y": y, "X_val": X, "y_val": y}
    values = {prefix + "text": (str(result), result._repr_html_())}
    for name in dir(result):
        if name.startswith(("_", "plot_")):
            continue
        with refusals(messages):
            value = getattr(result, name)
            if callable(value):
                if name not in _ACCESSORS:
                    continue
                wanted = inspect.signature(value).parameters
                value = value(**{key: given[key] for key in wanted if key in given})
            values[prefix + name] = value
            if isinstance(value, Result) and prefix.count(".") < 2 and name != "refilter":
                values |= values_of(value, X, y, messages, f"{prefix}{name}.")
    return values


def draw_plots(result, X, y, messages):
    for name in (name for name in dir(result) if name.startswith("plot_")):
        plot, figure = getattr(result, name), Figure()
        rows = {"X": X, "y": y} if "y" in inspect.signature(plot).parameters else {}
        if name == "plot_effect":
            rows = {"column": "x0"}
        with refusals(messages):
            plot(**rows, ax=figure.add_subplot())
            figure.draw_without_rendering()
