"""Fits the weights of crates/context/src/reuse.rs to the rows that simulate.mjs writes."""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import d2_tweedie_score

L2_PENALTY = 5e-5


def main() -> None:
    rows = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    names = [name for name in rows[0]["features"] if name != "intercept"]
    features = np.array([[row["features"][name] for name in names] for row in rows])
    use_counts = np.array([row["useCount"] for row in rows])
    sources = np.array([row["source"] for row in rows])
    model = PoissonRegressor(alpha=L2_PENALTY, solver="newton-cholesky")
    for source in np.unique(sources):
        is_held_out = sources == source
        model.fit(features[~is_held_out], use_counts[~is_held_out])
        score = d2_tweedie_score(
            use_counts[is_held_out], model.predict(features[is_held_out]), power=1
        )
        print(f"{source}, held out: {score:.2f} of the deviance explained")
    model.fit(features, use_counts)
    for name, weight in [("intercept", model.intercept_), *zip(names, model.coef_, strict=True)]:
        print(f"{name} {weight:.2f}")


if __name__ == "__main__":
    main()
