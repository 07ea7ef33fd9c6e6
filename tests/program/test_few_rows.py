"""Groups with fewer rows than coefficients, against the full normal equations."""

import h5py
import numpy as np
import pytest
from harness import MPIRUN, fit, read_hdf5, run, summary, write_hdf5
from numpy.testing import assert_allclose

TREES = "t(x, others='z', n_trees=12, max_depth=4"
ROWS = [12, 40, 55, 300]  # the last is solved in full


def write_groups(sizes=ROWS):
    random = np.random.default_rng(6)
    x, z, w = random.random((3, sum(sizes)))
    y = np.sin(6 * x) * z + random.normal(0, 0.1, len(x))
    columns = {"site": np.repeat(np.arange(len(sizes)), sizes), "x": x, "z": z, "w": w + 0.2, "y": y}
    columns["n"] = random.poisson(np.exp(1 + 2 * y))
    columns["w"][::9] = 0
    write_hdf5("data.h5", columns)
    return columns


def system_of(columns, group):
    """The design, the weights, T·P and the coefficients, for the usable rows."""
    run("design", "model.h5", "data.h5", "--only", group, "-o", "design.h5")
    full, w = read_hdf5("design.h5"), columns["w"][columns["site"] == group]
    return full["design"][w > 0], w[w > 0], np.sum(w > 0) * full["penalty"], full["coefficients"]


def usable(columns, name, group):
    return columns[name][(columns["site"] == group) & (columns["w"] > 0)]


def stored(name, group):
    with h5py.File("model.h5") as file:
        return file["fits"][name][group]


@pytest.mark.parametrize(
    ("terms", "ranks"),
    [
        (f"s(x, k=3, ap=-2) + {TREES}, sp_alpha=0.5, ap=-3)", None),
        (f"n(x, others='z', n_neurons=90, by=z, ap=-3) + {TREES}, ap=-2)", 6 if MPIRUN else None),
    ],
    ids=["uneven", "two"],
)
def test_the_solution_edf_and_covariance_are_those_of_the_full_system(terms, ranks):
    columns = write_groups()
    fit("data.h5", "--weights", "w", "--covariance", formula="y ~ " + terms, ranks=ranks)
    for group in range(len(ROWS)):
        design, w, penalty, coefficients = system_of(columns, group)
        gram = design.T * w @ design
        inverse = np.linalg.pinv(gram + penalty, rcond=1e-12, hermitian=True)
        assert_allclose(
            design @ coefficients, design @ inverse @ (design.T * w @ usable(columns, "y", group)), atol=1e-7
        )
        assert_allclose((gram + penalty) @ coefficients, design.T * w @ usable(columns, "y", group), atol=1e-9)
        assert_allclose(stored("edf", group), np.trace(inverse @ gram), rtol=1e-7)
        assert_allclose(stored("column_means", group), w @ design / w.sum(), atol=1e-12)
        # The spline shares its constant with the intercept, so only the last term's block is unique.
        last = np.s_[-192:, -192:]
        covariance = stored("covariance", group).reshape(gram.shape) / stored("sigma", group) ** 2
        assert_allclose(covariance[last], inverse[last], atol=1e-7 * inverse[last].max())


@pytest.mark.parametrize("criterion", ["reml", "gcv"])
def test_tuning_ends_at_the_minimum_of_the_full_criterion(criterion):
    columns = write_groups([60])
    fit("data.h5", "--weights", "w", "--criterion", criterion, formula=f"y ~ {TREES})", ranks=2 if MPIRUN else None)
    design, w, penalty, _ = system_of(columns, 0)
    gram, y = design.T * w @ design, usable(columns, "y", 0)

    def score(factor):
        system = gram + factor * penalty
        solution = np.linalg.solve(system, design.T * w @ y)
        rss = w @ (y - design @ solution) ** 2
        if criterion == "gcv":
            return len(y) * rss / (len(y) - 1.4 * np.trace(np.linalg.solve(system, gram))) ** 2
        ridge = np.sum(np.log(factor * np.diag(penalty)[1:]))
        return (
            (len(y) - 1) * np.log(rss + factor * solution @ penalty @ solution) + np.linalg.slogdet(system)[1] - ridge
        )

    assert_allclose(summary()["groups"][0][criterion], score(1), rtol=1e-8)
    assert score(1) < min(score(0.99), score(1.01))


def test_a_family_is_tuned_as_in_full():
    columns = write_groups([50, 300])
    options = ["--weights", "w", "--family", "poisson"]
    fit("data.h5", *options, formula=f"n ~ {TREES})")
    design, w, penalty, coefficients = system_of(columns, 0)
    assert_allclose(
        design.T * w @ (usable(columns, "n", 0) - np.exp(design @ coefficients)), penalty @ coefficients, atol=1e-5
    )
    ap = stored("ap", 0)[0]
    # A shape keeps all columns, and this one's input is constant, so its term is zero.
    fit("data.h5", *options, formula=f"n ~ {TREES}) + s(site, ap=0, shape='increasing')")
    assert_allclose(ap, stored("ap", 0)[0], atol=1e-4)
