"""Small public data sets for examples. CREDITS.md, beside the files, gives their sources."""

from importlib.resources import files
from itertools import combinations

import pandas as pd

__all__ = ["load_breast_cancer", "load_diabetes", "load_election_1996"]


def load_diabetes(second_order: bool = False) -> tuple[pd.DataFrame, pd.Series]:
    """Progression of diabetes after one year in 442 patients (Efron et al. 2004).

    The ten predictors are in their original units: age, sex (1 or 2), body mass index, blood
    pressure and six serum measurements.

    With `second_order`, X is the paper's quadratic design of 64 columns: the ten predictors, the
    squares of all but sex (`"bmi^2"`) and the 45 products (`"age:sex"`). Squares and products are
    of the standardised predictors, and every column has mean 0 and standard deviation 1.
    """
    X, y = _read("diabetes.csv", "progression")
    X, y = X.astype(float), y.astype(float)
    if not second_order:
        return X, y
    main = _standardise(X)
    squares = {f"{name}^2": main[name] ** 2 for name in main if name != "sex"}
    products = {f"{a}:{b}": main[a] * main[b] for a, b in combinations(main, 2)}
    return _standardise(pd.DataFrame(dict(main) | squares | products)), y


def load_breast_cancer() -> tuple[pd.DataFrame, pd.Series]:
    """Thirty measurements of cell nuclei in 569 breast masses (Wolberg et al. 1993).

    y is 1 for a malignant mass and 0 for a benign one. The classes are close to separable, so
    many resamples of these data are separated.
    """
    return _read("breast_cancer.csv", "malignant")


def load_election_1996() -> tuple[pd.DataFrame, pd.Series]:
    """The expected vote, "Clinton" or "Dole", of 944 people in the 1996 US National Election Study.

    - `party`, `education`: text, with seven levels each.
    - `age`: in years.
    - `income_bracket`: of the household, from 1 (under $3,000) to 24 ($105,000 and over).
    - `place_population`: of the census place, in thousands.
    - `tv_news`: times a week that the respondent watches television news.
    - `self_ideology`, `clinton_ideology`, `dole_ideology`: where the respondent places each, from
      1 (extremely liberal) to 7 (extremely conservative).
    """
    return _read("election_1996.csv", "vote")


def _read(file_name: str, response: str) -> tuple[pd.DataFrame, pd.Series]:
    with files(__name__).joinpath(file_name).open("rb") as stream:
        table = pd.read_csv(stream)
    return table.drop(columns=response), table[response]


def _standardise(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / table.std()
