"""Groups that lack most levels of a category. A group that is fitted alone has a column for every stated level."""

import h5py
import numpy as np
import pytest
from harness import MPIRUN, fit, predict, read_hdf5, run, summary, write_hdf5
from numpy.testing import assert_allclose
from series import rows_of

LEVELS = 66
COUNTS = [1, 3, 9, 20]  # of each group's own levels, in three size classes
ITEM = "c(item, levels='" + "|".join(map(str, range(LEVELS))) + "')"


def stores(counts=COUNTS, levels=LEVELS, rows=120):
    random = np.random.default_rng(3)
    item = np.concatenate([random.choice(random.choice(levels, count, replace=False), rows) for count in counts])
    x, w = random.random((2, len(item)))
    y = np.sin(5 * x) + np.sin(item) * (1 + x) + random.normal(0, 0.1 + 0.3 * x)
    columns = {"site": np.repeat(np.arange(len(counts)), rows), "item": item, "x": x, "w": w + 0.1, "y": y}
    columns["n"] = random.poisson(np.exp(y / 2))
    # A level whose only row is unusable is not the group's own.
    columns["item"][5], columns["w"][5] = (item[0] + 1) % levels, 0
    return rows_of(columns, random.permutation(len(item)))


def results(group):
    with h5py.File("model.h5") as file:
        names = "coefficients", "covariance", "column_means", "edf", "term_edf", "sigma", "scale_coefficients"
        return {name: file["fits"][name][group] for name in names}


@pytest.mark.parametrize(
    ("formula", "extra", "ranks"),
    [
        (f"y ~ s(x, k=4) + {ITEM}", ["--memory", "3M"], None),
        (f"y ~ s(x, k=4) + {ITEM[:-1]}, unseen='zero')", ["--criterion", "gcv"], 5 if MPIRUN else None),
        (f"n ~ l(x) + {ITEM}", ["--family", "poisson"], None),
        (f"y ~ te({ITEM}, p(x, deg=1), ap=-2) + l(x, by={ITEM}, ap=-1)", [], None),
        (f"y ~ s(x, k=4) + {ITEM}", ["--scale", f"l(x) + {ITEM[:-1]}, ap=-1)"], None),
    ],
    ids=["reml", "gcv", "poisson", "tensor", "scale"],
)
def test_each_group_is_as_with_a_column_for_every_level(formula, extra, ranks):
    columns = stores()
    options = ["--covariance", "--weights", "w", *extra]
    write_hdf5("data.h5", columns)
    fit("data.h5", *options, formula=formula, ranks=ranks)
    together = {group: results(group) for group in (0, 2)}
    for group, found in together.items():
        write_hdf5("one.h5", rows_of(columns, columns["site"] == group))
        fit("one.h5", *options, formula=formula)
        for name, expected in results(0).items():
            assert_allclose(found[name], expected, rtol=1e-5, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    "terms", [f"te({ITEM}, s(x, k=3)) + s(w)", f"{ITEM} + s(hour) + f(hour, m=4) + l(w)"], ids=["cells", "values"]
)
def test_long_groups_that_share_their_inputs_are_as_each_alone(terms):
    columns = stores([3, 9], rows=3000)
    columns["hour"] = np.floor(6 * columns["x"])
    twins = columns | {"site": columns["site"] + 2, "y": columns["y"] ** 2}
    columns = {name: np.r_[values, twins[name]] for name, values in columns.items()}
    write_hdf5("data.h5", columns)
    fit("data.h5", "--ap=-3", formula=f"y ~ {terms}")
    together = predict("data.h5")["prediction"]
    for group in 0, 3:
        write_hdf5("one.h5", rows_of(columns, columns["site"] == group))
        fit("one.h5", "--ap=-3", formula=f"y ~ {terms}")
        assert_allclose(together[columns["site"] == group], predict("one.h5")["prediction"], atol=1e-8)


def test_a_large_model_keeps_only_each_groups_own_levels():
    counts, levels = [2, 5] * 30, 600
    columns = stores(counts, levels, rows=30)
    write_hdf5("data.h5", columns)
    stated = "y ~ l(x, ap=-3) + c(item, ap=-2, levels='" + "|".join(map(str, range(levels))) + "')"
    fit("data.h5", "--covariance", formula=stated)
    assert summary()["coefficients"] == 2 + levels
    with h5py.File("model.h5") as file:
        assert file["fits/own_covariance"].shape == (len(counts), 8**2) and "coefficients" not in file["fits"]

    # The ridge regression itself, on the group's rows and on levels that it lacks.
    own = rows_of(columns, columns["site"] == 7)
    new = {"site": np.full(levels, 7), "item": np.arange(levels), "x": np.full(levels, own["x"][0])}
    write_hdf5("new.h5", new)
    found = predict("new.h5", "--interval", "0.9")

    def design(rows):
        u = 2 * (rows["x"] - own["x"].min()) / np.ptp(own["x"]) - 1
        return np.c_[np.ones(len(u)), np.pi * u, np.eye(levels)[rows["item"]]]

    penalty = np.diag([0, 1e-3] + [1e-2] * levels)
    inverse = np.linalg.inv(design(own).T @ design(own) + 30 * penalty)
    coefficients = inverse @ design(own).T @ own["y"]
    variances = np.sum(design(new) @ inverse * design(new), axis=1)
    assert_allclose(found["prediction"], design(new) @ coefficients, atol=1e-9)
    assert_allclose(found["se"], summary()["groups"][7]["sigma"] * np.sqrt(variances), rtol=1e-8)
    run("design", "model.h5", "data.h5", "--only", "7", "-o", "design.h5")
    full = read_hdf5("design.h5")
    for name, expected in ("design", design(own)), ("penalty", penalty), ("coefficients", coefficients):
        assert_allclose(full[name], expected, atol=1e-9, err_msg=name)


def test_many_levels_leave_the_null_directions_of_by_visible():
    write_hdf5("data.h5", stores([6] * 40, 5000, rows=100))
    levels = "|".join(map(str, range(5000)))
    fit("data.h5", formula=f"y ~ s(x, k=3, ap=-3) + s(x, k=3, ap=-2, by=c(item, levels='{levels}'))")
    assert all(group["status"] == "ok" and group["iterations"] <= 1 for group in summary()["groups"])
