"""What terms do when a formula states nothing: lines, trends, knots, and inputs past their range."""

import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS, panel, rmse, rows_of


def train(columns, formula, *extra, **options):
    write_hdf5("data.h5", columns)
    return fit("data.h5", *extra, formula=formula, group="g" if "g" in columns else None, **options)


def results(columns, *extra):
    """With what the program said."""
    write_hdf5("new.h5", columns)
    said = run("predict", "model.h5", "new.h5", "-o", "out.h5", *extra).stderr
    return read_hdf5("out.h5"), said


def values(**columns):
    return results(columns)[0]["prediction"]


@pytest.mark.parametrize("weight", [1, 1e-14, 1e12])
@pytest.mark.parametrize("line", ["l(t)", "l(t, min=0, max=1e6)"])
def test_a_line_is_least_squares(weight, line):
    y = 0.02 * np.arange(30) + np.random.default_rng(1).normal(0, 0.8, (50, 30))
    train(panel(np.arange(30), y=y, w=np.full(y.shape, weight)), f"y ~ {line}", "--time", "t", "--weights", "w")
    slopes = np.diff(predict("data.h5")["prediction"].reshape(y.shape))[:, 0]
    assert_allclose(slopes, np.polyfit(np.arange(30), y.T, 1)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "extra", "shrunk"),
    [
        ("y ~ l(t)", [], [False, True]),
        ("y ~ l(t, ap='auto')", ["--ap=-9"], [True, True]),
        ("y ~ l(t)", ["--rules", 1], [True, True]),
        ("y ~ l(t)", ["--pool"], [True, True]),
    ],
)
def test_a_line_is_tuned_on_request_and_where_rows_are_few(formula, extra, shrunk):
    t = np.r_[0:10, 0:9]
    train({"g": np.repeat([0, 1], [10, 9]), "t": t, "y": np.cos(2.0 * t)}, formula, *extra)
    assert [group["edf"] < 1.5 for group in summary()["groups"]] == shrunk


@pytest.mark.parametrize("spline", ["s(t)", "s(t, k=7, deg=1)", "s(t, k=5, deg=4, knots='quantile')"])
def test_a_smooth_of_time_goes_on_along_its_best_line(spline):
    t = np.linspace(0, 1, 400) ** 1.5 * 10
    train({"t": t, "y": t + np.sin(t)}, f"y ~ {spline}", "--time", "t", "--ap=-5")
    inside = (np.arange(20_000) + 0.5) / 2000
    slope = np.polyfit(inside, values(t=inside), 1)[0]
    found = values(t=np.array([-3.0, 0, 10, 14]))
    assert_allclose([(found[1] - found[0]) / 3, (found[3] - found[2]) / 4], slope, rtol=1e-6)


def test_a_trend_has_the_same_design_in_fits_intervals_and_tensors():
    random = np.random.default_rng(2)
    t = np.arange(300.0)
    columns = {"t": t, "k": t % 2, "y": np.sqrt(t) * (1 + t % 2) + random.normal(size=300)}
    train(columns, "y ~ te(s(t, k=4, min=50, max=200), c(k))", "--time", "t", "--ap=-3", "--gamma", 1, "--covariance")
    run("design", "model.h5", "data.h5", "-o", "design.h5")
    parts = read_hdf5("design.h5")
    design = parts["design"]
    inverse = np.linalg.inv(design.T @ design + 300 * parts["penalty"])
    out = predict("data.h5", "--interval", 0.9)
    assert_allclose(out["prediction"], design @ inverse @ design.T @ columns["y"], atol=1e-7)
    assert_allclose(out["se"] ** 2, summary()["groups"][0]["sigma"] ** 2 * np.diag(design @ inverse @ design.T), 1e-6)
    assert_allclose(np.diff(out["prediction"][200::2], 2), 0, atol=1e-9)


def test_only_a_spline_has_a_trend(sample):
    assert "only s()" in fit(formula="y ~ p(x, extrapolate='trend')", status=2).stderr


@WAYS
def test_knots_follow_a_long_tail_and_a_stray_value_in_their_own_groups(extra, ranks):
    random = np.random.default_rng(3)
    x = np.array([random.lognormal(0, 1.5, 9000), random.uniform(0, 30, 9000), random.uniform(0, 30, 9000)])
    truth = np.array([30 * np.exp(-x[0]), *10 * np.sin(x[1:] / 5)])
    clean = panel(np.arange(9000), x=x, y=truth + random.normal(size=x.shape))
    columns = clean | {"x": np.where(np.arange(x.size) == 9007, 2150, clean["x"])}
    train(columns, "y ~ s(x)")
    expected = values(**clean)
    assert max(rmse(own, right) for own, right in zip(expected.reshape(x.shape), truth, strict=True)) < 0.3
    assert [group["knots"] for group in summary()["groups"]] == [
        {"s(x)": [k]} for k in ("quantile", "quantile", "even")
    ]
    assert "at quantiles for s(x) in 2 groups" in run("summary", "model.h5").stdout
    train(rows_of(columns, random.permutation(x.size)), "y ~ s(x)", *extra, ranks=ranks)
    assert_allclose(values(**clean), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("formula", "extra"), [("s(x, knots='even')", []), ("s(x, min=0, max=300)", []), ("s(x)", ["--rules", 1])]
)
def test_knots_stay_even_on_request(formula, extra):
    x = np.random.default_rng(4).lognormal(0, 1.5, 500)
    train({"x": x, "y": np.exp(-x)}, f"y ~ {formula}", *extra)
    assert summary()["groups"][0]["knots"] == {"s(x)": ["even"]}


@pytest.mark.parametrize("far", [[1000], [-500], [-500, 40, 1e4]])
def test_far_values_do_not_flatten_the_ends_of_the_rest(far):
    random = np.random.default_rng(7)
    x = np.r_[random.uniform(size=2000), far]
    train({"x": x, "y": 10 * x.clip(0, 1) + random.normal(0, 0.05, x.size)}, "y ~ s(x)")
    new = np.linspace(0.01, 0.99, 50)
    assert_allclose(values(x=new), 10 * new, atol=0.03)


def test_a_group_is_fitted_alike_beside_one_with_other_knots():
    random = np.random.default_rng(8)
    columns = {"g": np.repeat([0, 1], [12, 40])} | {name: random.uniform(size=52) for name in "xzy"}
    columns["x"][-1] = 500
    first = rows_of(columns, columns["g"] == 0)
    train(first, "y ~ s(x, p=1) + l(z)")
    alone = values(**first)
    train(columns, "y ~ s(x, p=1) + l(z)")
    assert_allclose(values(**first), alone, atol=1e-6)


@pytest.mark.parametrize("solver", ["direct", "cg"])
@pytest.mark.parametrize("ap", [-3, 4])
def test_a_line_is_free_on_quantile_knots(solver, ap):
    x = np.random.default_rng(5).lognormal(0, 1.5, 500)
    train({"x": x, "y": 2 - 3 * x}, f"y ~ s(x, ap={ap})", "--solver", solver, "--tolerance", 1e-7)
    assert_allclose(values(x=x), 2 - 3 * x, atol=1e-4)


def test_an_input_that_varies_by_rounding_is_constant():
    units = np.random.default_rng(6).poisson(60, 120)
    train({"price": np.round(units * 2.99, 2) / units, "y": units}, "y ~ l(price)", "--covariance")
    out = results({"price": [2.99, 2.49]}, "--interval", 0.9)[0]
    assert_allclose(out["prediction"], units.mean())
    assert_array_equal(np.isfinite(out["se"]), [True, False])


@pytest.mark.parametrize(
    ("term", "is_predicted"),
    [
        ("l(x)", False),
        ("te(s(x), l(z))", False),
        ("t(z, others='x')", False),
        ("l(x, extrapolate='continue')", True),
        ("s(x, max=10)", True),
        ("f(x, period=4)", True),
    ],
)
def test_an_input_far_past_its_range_gets_no_prediction(term, is_predicted):
    x = np.linspace(0, 10, 50)
    train({"x": x, "z": np.cos(x), "y": x}, f"y ~ {term}", "--ap=-3")
    out, said = results({"x": [5, 109, -99, 111, -101], "z": [0] * 5})
    assert_array_equal(np.isfinite(out["prediction"]), [True] * 3 + [is_predicted] * 2)
    if not is_predicted:
        assert "2 rows predicted as NaN: an input far past its training range (column 'x')" in said
        assert "2 rows extrapolated: an input outside its training range (column 'x')" in said


def test_an_inferred_period_reaches_one_step_past_the_data():
    hour = np.tile(np.arange(9, 23), 30)
    train({"hour": hour, "y": 1.0 * hour}, "y ~ f(hour, m=4, cyclic=True)")
    assert_array_equal(np.isfinite(values(hour=[2, 7.5, 8, 12, 23, 24])), [False, False, True, True, True, False])


def test_counts_of_rows_name_their_columns(sample):
    sample["x"][:3] = sample["y"][2:4] = np.nan
    write_csv("data.csv", sample)
    assert "4 rows dropped: a missing target, input or weight, or a weight of 0 (columns 'x', 'y')" in fit().stderr
    sample["day"][5], sample["site"][6] = "sun", "west"
    write_csv("data.csv", sample)
    said = run("predict", "model.h5", "data.csv", "-o", "out.csv").stderr
    for cause in "or group key (column 'x')", "in training (column 'day')", "unknown group (column 'site')":
        assert cause in said


@pytest.mark.parametrize(("formula", "new"), [("y ~ s(x) + s(z)", [0.5, 0.9]), ("y ~ s(x) + c(k)", [0, 1])])
def test_the_error_has_no_bound_where_nothing_fixed_the_direction(formula, new):
    x = np.tile(np.linspace(0, 1, 40), 2)
    train(
        {"g": np.repeat([0, 1], 40), "x": x, "z": x, "k": np.repeat([0, 1], 40), "y": np.cos(99 * x)},
        formula,
        "--covariance",
    )
    out = results({"g": [0, 0], "x": [0.5, 0.5], "z": new, "k": new}, "--interval", 0.9)[0]
    assert 0 < out["se"][0] < 1
    assert (out["se"][1], out["lower"][1], out["upper"][1]) == (np.inf, -np.inf, np.inf)
