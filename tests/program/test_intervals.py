import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_hdf5
from numpy.testing import assert_allclose


@pytest.mark.parametrize(
    "terms",
    [
        "s(x) + f(hour, m=2, period=24) + c(day)",
        "te(s(x, k=3), s(hour, k=2)) + n(x, n_neurons=70, ap=-3) + t(x, n_trees=3, max_depth=2) + l(t)",
    ],
)
def test_standard_errors_follow_from_the_design(sample, terms):
    fit("data.csv", "--covariance", "--weights", "w", formula=f"y ~ {terms}")
    run("design", "model.h5", "data.csv", "--only", "north", "-o", "design.h5")
    north, stored, group = sample["site"] == "north", read_hdf5("design.h5"), summary()["groups"][0]
    design, weights = stored["design"], sample["w"][north]
    values, vectors = np.linalg.eigh(stored["penalty"])
    root = np.sqrt(len(design) * np.where(values > 1e-15 * values.max(), values, 0))[:, None] * vectors.T
    inverse = np.linalg.pinv(np.vstack([np.sqrt(weights)[:, None] * design, root]), rcond=1e-11)
    found = predict("data.csv", "--interval", "0.9")
    assert_allclose(found["se"][north], group["sigma"] * np.linalg.norm(design @ inverse, axis=1), rtol=1e-4)
    assert_allclose(found["upper"] + found["lower"], 2 * found["prediction"], atol=1e-12)


def test_a_line_gets_the_textbook_interval():
    # Two degrees of freedom, for which Student's quantile has a closed form.
    x, y = np.array([0.0, 1, 2, 4]), np.array([1.0, 0, 3, 4])
    write_hdf5("data.h5", {"x": x, "y": y, "w": [2, 2, 2, 2]})
    fit("data.h5", "--covariance", "--weights", "w", formula="y ~ l(x, ap=-30)", group=None)
    line = np.polyfit(x, y, 1)
    noise = np.sum((y - np.polyval(line, x)) ** 2) / 2
    variance = noise * (1 / 4 + (6 - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2))
    quantile = 0.9 * np.sqrt(2 / (1 - 0.9**2))
    for columns, share in (({}, 1), ({"w": [8.0]}, 1 / 4), ({"w": [np.nan]}, 1), ({"w": [0]}, np.inf)):
        write_hdf5("new.h5", {"x": [6]} | columns)
        found = predict("new.h5", "--interval", "0.9")
        assert_allclose(found["upper"], np.polyval(line, 6) + quantile * np.sqrt(variance + share * noise))
    write_hdf5("new.h5", {"x": [6, 6], "w": [1, -1]})
    message = run("predict", "model.h5", "new.h5", "-o", "-", "--interval", "0.9", status=1).stderr
    assert "'w' has a negative weight in row 2" in message


def test_intervals_cover_their_share_of_fresh_rows():
    random = np.random.default_rng(3)
    for name in ("data.h5", "new.h5"):
        x, z, w = random.random(12000), random.random(12000), random.uniform(0.2, 5, 12000)
        y = np.sin(7 * x) + z**2 + random.normal(0, 0.4, 12000) / np.sqrt(w)
        write_hdf5(name, {"site": np.arange(12000) % 100, "x": x, "z": z, "w": w, "y": y})
    fit("data.h5", "--covariance", "--weights", "w", formula="y ~ s(x) + s(z)")
    found = predict("new.h5", "--interval", "0.9")
    assert 0.88 <= np.mean((found["lower"] <= y) & (y <= found["upper"])) <= 0.92


def test_no_freedom_or_no_input_gives_no_interval():
    write_hdf5("data.h5", {"site": [0, 0, 1, 1, 1, 1], "x": [0, 1, 0, 1, 2, np.nan], "y": [0, 1, 0, 2, 1, 1]})
    fit("data.h5", "--covariance", formula="y ~ l(x, ap=-20)")
    found = predict("data.h5", "--interval", "0.5")
    for name in ("se", "lower", "upper"):
        assert list(np.isnan(found[name])) == [True, True, False, False, False, True]


def test_misuse_is_named(sample):
    fit()
    assert "--covariance" in run("predict", "model.h5", "data.csv", "-o", "-", "--interval", "0.9", status=2).stderr
    assert "such as 0.95" in run("predict", "model.h5", "data.csv", "-o", "-", "--interval", "95", status=2).stderr
    assert "--solver cg" in fit("data.csv", "--covariance", "--solver", "cg", status=2).stderr
