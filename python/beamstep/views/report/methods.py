"""A methods paragraph, from the settings that a result records, with its references."""

from collections.abc import Iterator
from typing import Any

from beamstep import __version__
from beamstep.results.inference import ALLOWS_FOR_SELECTION
from beamstep.results.labels import describe_data
from beamstep.results.multipath import MultiPathResult
from beamstep.results.printing import Section, counted
from beamstep.views.report.effects import Effects

_REFERENCES = {
    "Akaike 1974": (
        "Akaike H (1974). A new look at the statistical model identification. IEEE Transactions "
        "on Automatic Control 19, 716-723."
    ),
    "Chen and Chen 2008": (
        "Chen J, Chen Z (2008). Extended Bayesian information criteria for model selection with "
        "large model spaces. Biometrika 95, 759-771."
    ),
    "Hurvich and Tsai 1989": (
        "Hurvich CM, Tsai CL (1989). Regression and time series model selection in small samples. "
        "Biometrika 76, 297-307."
    ),
    "Lee et al. 2016": (
        "Lee JD, Sun DL, Sun Y, Taylor JE (2016). Exact post-selection inference, with application "
        "to the lasso. Annals of Statistics 44, 907-927."
    ),
    "McCloskey 2024": (
        "McCloskey A (2024). Hybrid confidence intervals for informative uniform asymptotic "
        "inference after model selection. Biometrika 111, 109-127."
    ),
    "multipathaic": "multipathaic, an R package. github.com/mobuobi/multipathaic.",
    "Schwarz 1978": (
        "Schwarz G (1978). Estimating the dimension of a model. Annals of Statistics 6, 461-464."
    ),
}
_CORRECTED = "with a correction for small samples (Hurvich and Tsai 1989)"
_CRITERIA = {
    "aic": "AIC (Akaike 1974)",
    "aicc": f"AIC (Akaike 1974) {_CORRECTED}",
    "bic": "BIC (Schwarz 1978)",
    "ebic": "the extended BIC (Chen and Chen 2008)",
    "ebicc": f"the extended BIC (Chen and Chen 2008) {_CORRECTED}",
}


def methods_sections(result: Any, effects: Effects | None, validated: bool) -> list[Section]:
    if getattr(result, "schema", None) is None:
        return []
    text = " ".join(_sentences(result, effects, validated))
    cited = tuple(
        entry for key, entry in _REFERENCES.items() if f"{key})" in text or f"{key};" in text
    )
    return [Section("", (text,)), *([Section("References", cited)] if cited else [])]


def _sentences(result: Any, effects: Effects | None, validated: bool) -> Iterator[str]:
    schema, settings = result.schema, getattr(result, "settings", {})
    yield (
        f"We modelled {schema.response} by regression in the {schema.family.replace('_', ' ')} "
        f"family, with beamstep {__version__}."
    )
    if criterion := _CRITERIA.get(settings.get("criterion", "")):
        gamma = (
            "" if settings.get("ebic_gamma") is None else f", at gamma {settings['ebic_gamma']:g}"
        )
        terms = counted(schema.n_candidates, "candidate term")
        yield f"Models from {terms} were scored by {criterion}{gamma}."
    if isinstance(result, MultiPathResult):
        yield from _search(result)
        forest = result.forest
        if forest.n_dropped:
            yield f"We dropped {counted(forest.n_dropped, 'row')} with missing values."
        # What follows the count of rows: strata, forced terms, constraints, weights and gaps.
        yield from describe_data(schema, forest.n_rows, 0)[1:]
    if effects and effects.has_intervals:
        if effects.note == ALLOWS_FOR_SELECTION:
            yield (
                "Intervals and p-values are conditional on the selection of the reported model "
                "(Lee et al. 2016; McCloskey 2024), and its estimates are not."
            )
        else:
            yield effects.note
    if validated:
        yield "Performance was estimated by cross-validation, building the model anew in each fold."


def _search(result: MultiPathResult) -> Iterator[str]:
    models = result.plausible_models
    search = "We searched by multi-path forward selection (multipathaic)"
    if models.proven_optimal:
        yield f"{search}, and completed the list by branch and bound."
    elif result.needed is not None:
        yield f"{search} and by adding, dropping and swapping terms, which may miss some models."
    else:
        yield f"{search}, which may miss some models."
    stable = f" whose terms had a mean stability of at least {models.tau:g}" if models.tau else ""
    best = ", and the best itself" if models.tau and models.keeps_best else ""
    yield (
        f"We kept the models within {models.Delta:g} of the best score{stable}{best}, and weighted "
        "them by exp(-score / 2)."
    )
    yield (
        "A term's stability is its share of the models chosen when the forward search was repeated "
        f"on {result.stability.describe_draws()}."
    )
