"""s(x, shape=), against a quadratic program in other unknowns, and on rows that it has not seen."""

import numpy as np
import pytest
from harness import fit, predict, summary, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS
from splines import even_spline, least_squares, stacked, tensor, unpenalised

SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}


def table(seed, rows=120, groups=4):
    random = np.random.default_rng(seed)
    g = np.repeat(np.arange(groups), rows)
    x, z = random.random((2, g.size))
    y = np.sin((4 + 3 * (g % 4)) * x) + (g % 3 - 1) * x + x * np.cos(3 * z) + random.normal(0, 0.2, g.size)
    return {"g": g, "x": x, "z": z, "kind": np.arange(g.size) % 2, "y": y}


def train(columns, formula, *extra, **options):
    write_hdf5("data.h5", columns)
    return fit("data.h5", *extra, formula=formula, group="g", **options)


def reference(terms, y, shape, ap, copies=1):
    """The first term's unknowns are its differences. Returns the fitted values, and their variances over σ²."""
    order, sign = SHAPES[shape]
    design, root = stacked(terms, ap)
    size = terms[0][0].shape[1] // copies
    differences = np.vstack([np.eye(size)[:order], sign * np.diff(np.eye(size), order, axis=0)])
    change, bounded = np.eye(design.shape[1]), np.zeros(design.shape[1], bool)
    own = slice(1, 1 + copies * size)
    change[own, own] = np.kron(np.eye(copies), np.linalg.inv(differences))
    bounded[own] = np.tile(np.arange(size) >= order, copies)
    matrix = np.vstack([design, root]) @ change
    unknowns, free = least_squares(matrix, y, bounded)
    vectors, values, _ = np.linalg.svd(matrix[:, free], full_matrices=False)
    return design @ change @ unknowns, (vectors[: len(y), values > 1e-11 * values[0]] ** 2).sum(axis=1)


@pytest.mark.parametrize(("shape", "ap"), list(zip(SHAPES, [-9, -3, -5, -1], strict=True)))
def test_the_fit_its_edf_and_its_errors_are_those_of_the_quadratic_program(shape, ap):
    data = table(1)
    train(data, f"y ~ s(x, k=15, shape='{shape}') + s(z, k=4)", f"--ap={ap}", "--covariance")
    found = predict("data.h5", "--interval", 0.9)
    for g, group in enumerate(summary()["groups"]):
        x, z, y, prediction, se = ((data | found)[name][data["g"] == g] for name in ("x", "z", "y", "prediction", "se"))
        fitted, leverages = reference([even_spline(x, 15), even_spline(z, 4)], y, shape, ap)
        sigma = np.sqrt(((y - fitted) ** 2).sum() / (len(y) - leverages.sum()))
        assert_allclose(prediction, fitted, rtol=0, atol=1e-6 * y.std())
        assert_allclose([group["edf"], group["sigma"]], [leverages.sum(), sigma], rtol=1e-6)
        assert_allclose(1 + sum(group["term_edf"].values()), group["edf"], rtol=1e-6)
        assert_allclose(se, sigma * np.sqrt(leverages), rtol=1e-5)


@pytest.mark.parametrize("shape", ["increasing", "concave"])
def test_other_terms_and_levels_may_share_its_directions(shape):
    """The tensor has a free line in x too, and the last level has one row, so nothing fixes those slopes."""
    data = table(2, groups=1)
    data["kind"][7] = 2
    x, z, kinds = even_spline(data["x"], 6), even_spline(data["z"], 2), unpenalised(np.eye(3)[data["kind"]])
    for others, terms in ("", []), (" + te(s(x, k=2), s(z, k=2))", [tensor(even_spline(data["x"], 2), z)]):
        train(data, f"y ~ s(x, k=6, shape='{shape}', by=c(kind)){others}", "--ap=-3", "--covariance")
        found, group = predict("data.h5", "--interval", 0.9), summary()["groups"][0]
        fitted, leverages = reference([tensor(kinds, x), *terms], data["y"], shape, -3, copies=3)
        assert_allclose(found["prediction"], fitted, rtol=0, atol=1e-6 * data["y"].std())
        assert_allclose(group["edf"], leverages.sum(), rtol=1e-5)
        assert_allclose(found["se"], group["sigma"] * np.sqrt(leverages), rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "term", ["s(x, {})", "s(x, k=12, knots='quantile', {})", "te(s(x, k=5, {}), s(z, k=3, extrapolate='constant'))"]
)
def test_a_tuned_shape_holds_beyond_the_range(shape, term):
    """x is the time, so the spline goes on along its trend where that keeps its shape."""
    data = table(3)
    data["x"] = np.where(data["x"] > 0.98, 3, data["x"] ** 2)
    train(data, "y ~ " + term.format(f"shape='{shape}'"), "--time", "x")
    g, z, x = np.meshgrid(range(4), [-1, 0.3, 0.8], np.linspace(-2, 5, 400), indexing="ij")
    write_hdf5("new.h5", {"g": g.ravel(), "z": z.ravel(), "x": x.ravel()})
    order, sign = SHAPES[shape]
    differences = sign * np.diff(predict("new.h5")["prediction"].reshape(x.shape), order)
    assert differences.min() > -1e-10
    assert differences.max() > 1e-6


def test_two_margins_may_each_have_a_shape():
    rising = "k=4, shape='increasing'"
    train(table(4), f"y ~ te(s(x, {rising}), s(z, {rising}), extrapolate='constant')")
    g, z, x = np.meshgrid(range(4), *[np.linspace(-0.2, 1.2, 30)] * 2, indexing="ij")
    write_hdf5("new.h5", {"g": g.ravel(), "z": z.ravel(), "x": x.ravel()})
    surfaces = predict("new.h5")["prediction"].reshape(x.shape)
    assert min(np.diff(surfaces, axis=axis).min() for axis in (1, 2)) > -1e-10
    assert np.ptp(surfaces, axis=(1, 2)).max() > 0.1


@pytest.mark.parametrize("ap", [8, 60])
def test_a_stiff_convex_curve_is_the_line(ap):
    data = table(5, groups=1)
    train(data, f"y ~ s(x, shape='convex', ap={ap})")
    line = np.polyval(np.polyfit(data["x"], data["y"], 1), data["x"])
    assert_allclose(predict("data.h5")["prediction"], line, rtol=0, atol=1e-6)


@WAYS
def test_ranks_and_streaming_give_the_same_shape(extra, ranks):
    data = table(6, rows=15_000, groups=2)
    train(data, "y ~ s(x, shape='decreasing', ap=-5)", *extra, ranks=ranks)
    own = data["g"] == 1
    fitted, _ = reference([even_spline(data["x"][own], 10)], data["y"][own], "decreasing", -5)
    assert_allclose(predict("data.h5")["prediction"][own], fitted, rtol=0, atol=1e-6)


def test_a_solver_that_cannot_hold_a_shape_says_so():
    data = table(7, groups=1)
    assert "cg cannot hold a shape=" in train(data, "y ~ s(x, shape='convex')", "--solver", "cg", status=2).stderr
    assert "with a shape=" in train(data, "y ~ s(x, k=2000, shape='convex')", "--memory", "20M", status=1).stderr
