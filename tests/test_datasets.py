import numpy as np
import pandas as pd
from sklearn import datasets as scikit
from statsmodels.datasets import anes96

from beamstep import datasets


def test_diabetes_equals_its_source():
    X, y = datasets.load_diabetes()
    source = scikit.load_diabetes(scaled=False)
    np.testing.assert_allclose(X, source.data, rtol=1e-15)
    np.testing.assert_array_equal(y, source.target)


def test_second_order_diabetes_has_standardised_squares_and_products():
    X, _ = datasets.load_diabetes(second_order=True)
    assert X.shape == (442, 64)
    assert np.linalg.matrix_rank(X) == 64
    np.testing.assert_allclose(X.mean(), 0, atol=1e-12)
    np.testing.assert_allclose(X.std(), 1)
    np.testing.assert_allclose(X["bmi^2"].corr(X["bmi"] ** 2), 1)
    np.testing.assert_allclose(X["age:sex"].corr(X["age"] * X["sex"]), 1)


def test_breast_cancer_equals_its_source_with_malignant_as_the_event():
    X, y = datasets.load_breast_cancer()
    source = scikit.load_breast_cancer()
    np.testing.assert_array_equal(X, source.data)
    np.testing.assert_array_equal(y == 1, source.target_names[source.target] == "malignant")


def test_election_labels_stand_for_the_source_codes():
    X, y = datasets.load_election_1996()
    source = anes96.load_pandas().data
    assert X.shape == (944, 9)
    np.testing.assert_array_equal(y == "Dole", source["vote"] == 1)
    np.testing.assert_array_equal(X["age"], source["age"])
    for labels, codes in [("party", "PID"), ("education", "educ")]:
        assert np.count_nonzero(pd.crosstab(X[labels], source[codes])) == 7
