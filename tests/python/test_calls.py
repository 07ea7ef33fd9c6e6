"""Errors, notes, printing, plots, pickles and the scikit-learn estimator."""

import copy
import pickle
import random
import typing

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tamarack
import xarray as xr
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FORMULA = "sales ~ s(price) + c(offer)"


def broken_stream():
    def batches():
        yield pa.record_batch({"x": [1.0], "y": [1.0]})
        raise OSError("the disk is gone")

    return pa.RecordBatchReader.from_batches(pa.schema({"x": "f8", "y": "f8"}), batches())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1, 2], "y": [1, 2, 3]}, "has 3 rows, but|has 2 rows, but"),
        ({"x": np.ones((2, 2)), "y": [1, 2]}, "'x' must have one dimension"),
        ({"x": 1, "y": [1, 2]}, "'x' must have one dimension"),
        ({"x": [1j, 2j], "y": [1, 2]}, "'x' holds neither numbers"),
        ({"x": [[1], [2]], "y": [1, 2]}, "'x' holds neither numbers"),
        ({"x": ["1", "two"], "y": [1, 2]}, "'x' must hold numbers, but row 2 has 'two'"),
        ({"X": [1, 2], "y": [1, 2]}, "no column 'x'.*'X'"),
        ({"x": [], "y": []}, "no rows"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), "2 columns named 'x'"),
        (pa.table({"x": [[1], [2]], "y": [1, 2]}), "'x' holds neither numbers"),
        ({"x": pa.DictionaryArray.from_arrays([0, 7], [1.0], safe=False), "y": [1, 2]}, "past its dictionary"),
        (pa.array([1, 2]), "not a table"),
        (broken_stream(), "the disk is gone"),
        ("absent.csv", "absent.csv"),
        ("a\0b", "not a file's name"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(tamarack.Error, match=message):
        tamarack.fit(table, "y ~ l(x)")


def test_errors_name_arguments(shops):
    model = tamarack.fit(shops, FORMULA, group="shop")
    for call, kind, message in [
        (lambda: model.predict(shops, interval=0.9), ValueError, "interval= needs .* with covariance=True"),
        (lambda: tamarack.fit(shops, FORMULA, solver="cg", covariance=True), tamarack.UsageError, "solver='cg' never"),
        (lambda: tamarack.backtest(shops, FORMULA, time="t", every="1d"), tamarack.UsageError, "origin, start="),
        (lambda: tamarack.fit(shops, FORMULA, max_iterations=0), tamarack.UsageError, "max_iterations must be"),
        (lambda: tamarack.fit(shops, FORMULA, ap="low"), tamarack.UsageError, "ap= takes a number"),
        (lambda: tamarack.fit(shops, FORMULA, time=["t"]), TypeError, "time takes one value"),
        (lambda: tamarack.fit(shops.replace({"sales": {5: -999}}), FORMULA), tamarack.Error, "add missing=-999 if"),
        (lambda: tamarack.fit(shops, FORMULA, grup="shop"), TypeError, "did you mean 'group'"),
        (lambda: tamarack.fit(shops, FORMULA, wide="s*"), tamarack.UsageError, "wide= is for CSV"),
        (lambda: tamarack.fit(FORMULA, shops), TypeError, "the formula is text"),
        (lambda: tamarack.fit(shops.to_numpy(), FORMULA), TypeError, "not a ndarray"),
        (lambda: tamarack.fit(shops, "sales ~ q(price)"), tamarack.UsageError, r"\^"),
        (lambda: model.design(shops), tamarack.UsageError, "as in group='a'"),
        (lambda: model.curves(group="--from"), tamarack.Error, "no group '--from'"),
        (lambda: model.result("edff"), tamarack.UsageError, "'edf'"),
        (lambda: tamarack.load(__file__), tamarack.Error, "test_calls.py"),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_odd_input_only_raises():
    """Random tables and arguments, of which some happen to be right."""
    rng = random.Random(0)
    values = [
        np.nan,
        np.inf,
        -1,
        0,
        2**63,
        1e308,
        "",
        "x",
        "\udcff",
        b"\xff",
        None,
        True,
        pd.NaT,
        pd.NA,
        object(),
        (1,),
    ]
    values += [np.datetime64("9999-12-31"), pd.Timestamp("2024-01-01", tz="Asia/Tokyo"), np.timedelta64(1, "M")]
    plain = np.arange(6)
    columns = [
        plain,
        plain[::-1] / 7,
        plain.astype("M8[Y]"),
        (plain * 10**18).astype("M8[s]"),
        pa.array(plain),
        plain[:0],
    ]
    formulas = ["y ~ s(x)", "y ~ c(x) + s(hour(t))", "y ~ l(lag(x, 1)) + l(t)", "y ~ te(c(t), l(x))"]
    fitted = 0
    for _ in range(400):
        table = {name: rng.choice(columns) if rng.random() < 0.8 else rng.choices(values, k=6) for name in "xytg"}
        options = {"time": "t", "group": rng.choice(["g", "t", None])}
        if rng.random() < 0.3:
            options[rng.choice(list(tamarack.FitOptions.__annotations__))] = rng.choice([*values, "UTC"])
        try:
            if rng.random() < 0.2:
                table = xr.Dataset(
                    {name: (["g", "t"], np.tile(own, (6, 1))) for name, own in table.items() if name > "w"}
                )
            model = tamarack.fit(table, rng.choice(formulas), **options)
            fitted += 1
            repr(model), model.groups, model.curves(3), model.predict(table), model.score(table)
        except (ValueError, TypeError, OverflowError):
            pass
    assert fitted > 20


def test_notes_are_warnings_at_the_call(shops):
    shops.loc[3, "price"] = np.nan
    with pytest.warns(tamarack.Note, match="1 row dropped") as caught:
        tamarack.fit(shops, FORMULA)
    assert caught[0].filename == __file__


def test_types_and_docstrings_have_every_option(shops):
    model = tamarack.fit(shops, FORMULA, group="shop", time="t", gamma=2)
    hints = typing.get_type_hints(tamarack.FitOptions)
    assert set(hints) - set(model.options) == {"date_format", "decimal", "thousands", "encoding", "wide"}
    assert all(name in hints and f"\n{name}\n    " in tamarack.fit.__doc__ for name in model.options)
    assert "--" not in tamarack.fit.__doc__.replace("---", "").replace("-\n", "").replace("\n-", "")
    assert all(f"\n{name}\n    " in model.result.__doc__ for name in list(model.groups)[1:])
    assert str(tamarack.fit(shops, model.formula, **model.options)) == str(model)


def test_design(shops):
    model = tamarack.fit(shops, FORMULA, group="shop")
    parts = model.design(shops, "b")
    np.testing.assert_allclose(parts.design @ parts.coefficients, model.predict(shops).prediction[shops.shop == "b"])
    np.testing.assert_array_equal(parts.coefficients, model.result("coefficients")[1])


def test_pickles_and_pages(shops):
    shops["shop"] = shops.shop.replace("a", "<script>")
    model = tamarack.fit(shops, FORMULA, group="shop", covariance=True)
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert other.predict(shops, interval=0.5).equals(model.predict(shops, interval=0.5))
    score = pickle.loads(pickle.dumps(model.score(shops)))
    for shown in (model, model.summary(), score):
        assert "<script>" in repr(shown)
        assert "&lt;script&gt;" in shown._repr_html_()


def test_plots_draw_the_curves(shops):
    shops["offer"] = shops.offer.replace("small", r"$\bad$")
    formula = FORMULA + " + te(s(price), s(hour(t))) + s(staff, by=c(offer)) + l(t)"
    model = tamarack.fit(shops, formula, group=["shop"], covariance=True)
    figure = model.plot(group="b", points=9)
    figure.canvas.draw()
    assert [axes.get_title() for axes in figure.axes[:3] + figure.axes[4:]] == model.terms
    curve = model.curves(9, group="b").query("term == 's(price)'")
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_xydata(), curve[["x", "effect"]])
    assert len(figure.axes[4].lines) == 3
    plt.close(figure)


def test_scikit_learn(shops):
    estimator = tamarack.sklearn.AdditiveRegressor(FORMULA, group="shop", family="poisson")
    inputs, folds = shops.drop(columns="sales"), KFold(3, shuffle=True, random_state=0)
    crossed = cross_val_predict(estimator, inputs, shops.sales, cv=folds)
    for train, test in folds.split(shops):
        model = tamarack.fit(shops.iloc[train], FORMULA, group="shop", family="poisson")
        np.testing.assert_array_equal(crossed[test], model.predict(shops.iloc[test]).prediction)
    found = GridSearchCV(estimator, {"ap": [3, -4]}, cv=folds).fit(inputs, np.round(50 + 40 * np.sin(5 * shops.price)))
    assert found.best_params_["ap"] == found.best_estimator_.model_.options["ap"] == -4
    assert clone(estimator).get_params() == estimator.get_params()

    x, y, weights = shops[["price", "staff"]].to_numpy(), shops.sales.to_numpy(), shops.price.to_numpy()
    pipeline = make_pipeline(StandardScaler(), tamarack.sklearn.AdditiveRegressor("l(x0) + l(x1)"))
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(x, y, additiveregressor__sample_weight=weights)))
    design = np.c_[np.ones(len(x)), x]
    exact = design @ np.linalg.lstsq(design * weights[:, None] ** 0.5, y * weights**0.5)[0]
    np.testing.assert_allclose(pipeline.predict(x), exact, rtol=1e-6)
