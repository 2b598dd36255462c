"""What `select` found, in plain words."""

from collections.abc import Iterator

from beamstep.results.base import pd
from beamstep.results.printing import listed

# Below this weight a term is not worth a mention.
_NOTABLE_WEIGHT = 0.2


def describe_support(groups: "pd.DataFrame", weights: "pd.Series") -> Iterator[str]:
    """Sentences on the groups, and on the other terms, given their weights."""
    if alone := [terms[0] for terms in groups["terms"] if len(terms) == 1]:
        yield f"The data support {listed(alone)}."
    for terms in groups["terms"]:
        if len(terms) > 1:
            yield f"One of {listed(terms)} is needed, but they stand in for each other."
    if groups.empty:
        yield "The data clearly support no term."
    others = weights.drop([term for terms in groups["terms"] for term in terms], errors="ignore")
    doubtful = [
        f"{term} ({weight:.0%})" for term, weight in others.items() if weight >= _NOTABLE_WEIGHT
    ]
    if doubtful:
        yield f"In doubt, with the weight of the models that hold each: {listed(doubtful)}."
