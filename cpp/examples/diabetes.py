"""The analysis of diabetes.cpp and diabetes.c, which prints the same lines."""

import beamstep as bs

X, y = bs.datasets.load_diabetes()


def print_model(label: str, variables: tuple[str, ...], aic: float) -> None:
    print(f"{label}: AIC {aic:.6f}, terms", *map(X.columns.get_loc, variables))


result = bs.multipath_aic(X, y, random_state=1, n_jobs=2)
print("stability:", *(f"{pi:.6f}" for pi in result.stability.pi[X.columns]))
for model in result.plausible_models.models.itertuples():
    print_model("plausible", model.variables, model.aic)
print(f"first prediction: {result.predict(X)[0]:.6f}")

for label, search in [("stepwise", bs.forward_stepwise), ("best subset", bs.best_subset)]:
    largest = search(X, y, max_size=5).all_models.iloc[-1]
    print_model(label, largest.variables, largest.aic)
