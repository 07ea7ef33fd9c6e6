import numpy as np
import pytest
from harness import read_csv, read_hdf5, run, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS, panel, rmse, rows_of

EXPERTS = ["--target", "y", "--experts", "a,b,c", "--time", "t"]


def experts(groups=3, rows=200):
    random = np.random.default_rng(12)
    y = random.normal(50, 5, (groups, rows))
    errors = {"a": (1, 0.5), "b": (-1, 0.5), "c": (0, 4)}
    return panel(np.arange(rows), y=y, **{name: y + random.normal(*own, y.shape) for name, own in errors.items()})


def ml_poly(forecasts, y, horizon):
    """Gaillard, Stoltz and van Erven's rule on the linearised loss, for one group in time order."""
    regrets, squares, largest = np.zeros(3), np.zeros(3), 0
    weights, mixed = np.full(forecasts.shape, np.nan), np.full(len(y), np.nan)
    for t, own in enumerate(forecasts):
        if t >= horizon and np.isfinite(mixed[t - horizon] - y[t - horizon]):
            old = t - horizon
            gains = np.nan_to_num(2 * (mixed[old] - y[old]) * (mixed[old] - forecasts[old]))
            regrets, squares, largest = regrets + gains, squares + gains**2, max(largest, (gains**2).max())
        if (awake := np.isfinite(own)).any():
            raw = awake * np.maximum(regrets, 0) / (squares + largest + 1e-300)
            weights[t] = raw / raw.sum() if raw.any() else awake / awake.sum()
            mixed[t] = weights[t] @ np.nan_to_num(own)
    return weights, mixed


@WAYS
@pytest.mark.parametrize("horizon", [1, 4])
def test_it_is_ml_poly_with_experts_that_sleep(horizon, extra, ranks):
    columns = experts()
    columns["a"][::5] = columns["b"][::7] = columns["c"][::35] = columns["y"][3::11] = np.nan
    order = np.random.default_rng(1).permutation(600)
    write_csv("data.csv", rows_of(columns, order))
    stated = ["--horizon", horizon] if horizon > 1 else []
    notes = run("combine", "data.csv", *EXPERTS, "--group", "g", *stated, *extra, "-o", "out.h5", ranks=ranks).stderr
    assert "18 rows predicted as NaN" in notes
    found = rows_of(read_hdf5("out.h5"), np.argsort(order))
    assert_array_equal(found["t"], columns["t"])
    for group in range(3):
        own = rows_of(columns, columns["g"] == group)
        weights, mixed = ml_poly(np.column_stack([own[name] for name in "abc"]), own["y"], horizon)
        assert_allclose(found["prediction"][columns["g"] == group], mixed, atol=1e-7)
        assert_allclose(
            np.column_stack([found[f"weight:{name}"][columns["g"] == group] for name in "abc"]), weights, atol=1e-7
        )


def test_the_mixture_beats_each_expert():
    columns = experts(1, 1000)
    write_csv("data.csv", columns)
    run("combine", "data.csv", *EXPERTS, "-o", "out.csv")
    found = read_csv("out.csv")
    assert list(found) == ["t", "prediction", "weight:a", "weight:b", "weight:c"]
    assert rmse(np.array(found["prediction"], float), columns["y"]) < 0.5 * rmse(columns["a"], columns["y"])


@pytest.mark.parametrize(
    ("names", "status", "cause"),
    [("a,y", 2, "its own expert"), ("a,a", 2, "twice"), ("a,d", 1, "'d'"), ("a,c", 1, "infinite value in row 3")],
)
def test_bad_experts_are_named(names, status, cause):
    columns = experts(1, 9)
    columns["c"][2] = np.inf
    write_csv("data.csv", columns)
    assert cause in run("combine", "data.csv", *EXPERTS[:3], names, *EXPERTS[4:], "-o", "-", status=status).stderr
