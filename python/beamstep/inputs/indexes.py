"""Row labels that a library stored as a column, under a name that it made up."""

import re
from collections.abc import Sequence

_GENERATED = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0(\.\d+)*")


def generated_indexes(names: Sequence[str]) -> list[str]:
    found = [""] if "" in names[:1] else []  # as Polars reads the index that pandas wrote to CSV
    joined = "".join(names)  # one search, since there may be very many
    if "index_" not in joined and "Unnamed" not in joined:
        return found
    return [*found, *filter(_GENERATED.fullmatch, names)]
