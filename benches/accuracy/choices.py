"""The held-out loss of the default `solve`, over that of a cross-validated grid of 30 settings.

Usage: choices.py TABLE.csv:TARGET:ROWS... Each is split at random three times, with at most ROWS
training rows and a quarter of the table held out. TARGET is a name, or a number from 0.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
import spectral_rates as sr
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler


def grid_search(x: Any, y: Any, new: Any) -> Any:
    """The predictions of the best of six ridges and five lengthscales, by three folds."""
    scaler = StandardScaler().fit(x)
    grid = {
        "regressor__alpha": np.logspace(-4, 1, 6),
        "regressor__gamma": np.logspace(-1.5, 0.5, 5) / x.shape[1],
    }
    centred = TransformedTargetRegressor(KernelRidge(kernel="rbf"), transformer=StandardScaler())
    search = GridSearchCV(centred, grid, cv=3, scoring="neg_mean_squared_error")
    return search.fit(scaler.transform(x), y).predict(scaler.transform(new))


def main() -> None:
    for path, target, rows in (argument.rsplit(":", 2) for argument in sys.argv[1:]):
        header = None if target.isdigit() else 0
        table = pd.read_csv(path, sep=None, engine="python", header=header).dropna()
        table, ratios = table.rename(columns=str), []
        for seed in range(3):
            mixed, held = table.sample(frac=1, random_state=seed), len(table) // 4
            test, train = mixed[:held], mixed[held : held + int(rows)]
            x, y = pd.get_dummies(mixed.drop(columns=target), dtype=float), mixed[target]
            ours = sr.solve(data=train, target_column=target).predict(test)
            theirs = grid_search(x.loc[train.index], y.loc[train.index], x.loc[test.index])
            ratios.append(np.mean((ours - y[:held]) ** 2) / np.mean((theirs - y[:held]) ** 2))
        print(f"{path}, {len(train)} rows:", ", ".join(f"{x:.3f}" for x in ratios), flush=True)


if __name__ == "__main__":
    main()
