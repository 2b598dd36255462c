"""pandas, imported on first use: it takes far longer to load than most searches on arrays run."""

import sys
from typing import Any


class _Pandas:
    def __getattr__(self, name: str) -> Any:
        import pandas

        return getattr(pandas, name)


pd = _Pandas()


def is_pandas(values: object) -> bool:
    """Whether this is a Series or a DataFrame."""
    return "pandas" in sys.modules and isinstance(values, pd.Series | pd.DataFrame)
