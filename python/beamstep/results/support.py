"""What `select` found, in plain words."""

from collections.abc import Iterator

from beamstep.results.base import pd
from beamstep.results.printing import listed

# Below this weight a term is not worth a mention.
_NOTABLE_WEIGHT = 0.2
_NEEDED_WEIGHT = 0.95


def describe_support(
    groups: "pd.DataFrame", weights: "pd.Series", needs_terms: bool
) -> Iterator[str]:
    """Sentences on the groups, and on the other terms, given their weights."""
    if alone := [terms[0] for terms in groups["terms"] if len(terms) == 1]:
        yield f"The data support {listed(alone)}."
    for terms in groups["terms"]:
        if len(terms) > 1:
            yield f"One of {listed(terms)} is needed, but they stand in for each other."
    if groups.empty:
        yield (
            "Some terms are needed, but no single one is certain."
            if needs_terms
            else "No term is clearly supported by the data."
        )
    others = weights.drop([term for terms in groups["terms"] for term in terms], errors="ignore")
    doubtful = [
        f"{term} ({weight:.0%})" for term, weight in others.items() if weight >= _NOTABLE_WEIGHT
    ]
    if doubtful:
        yield f"In doubt, with the weight of the models that hold each: {listed(doubtful)}."
    if (others >= _NEEDED_WEIGHT).any():
        yield "A term with 95% or more is in doubt if its rivals beyond Delta add up to 5%."
