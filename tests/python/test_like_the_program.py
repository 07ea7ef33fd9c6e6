"""Every result equals the program's, and models pass between the two."""

import json

import numpy as np
import pandas as pd
import pytest
import tamarack
import xarray as xr

FORMULA = "sales ~ s(price) + c(offer) + l(staff) + s(hour(t)) + l(t)"
LAGGED = FORMULA + " + l(lag(sales, '1d'))"
KEYS = {"group": "shop", "time": "t"}
FLAGS = ["--group", "shop", "--time", "t"]


def assert_same(ours, theirs):
    assert list(ours) == [name for name in theirs if name in ours]
    for name in ours:
        if ours[name].dtype.kind in "fi":
            np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-9, atol=1e-11, err_msg=name)
        else:
            assert list(ours[name].fillna("")) == list(theirs[name].fillna("").astype(str)), name


def assert_close(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, list):
        for own, other in zip(ours, theirs, strict=True):
            assert_close(own, other)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-8, abs=1e-10) if isinstance(theirs, float) else theirs)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"family": "poisson", "weights": "staff"}, ["--family", "poisson", "--weights", "staff"]),
        ({"ap": -3, "start": pd.Timestamp("2024-10-22")}, ["--ap", -3, "--from", "2024-10-22T00:00:00"]),
        ({"pool": True, "criterion": "gcv", "missing": [7, 9]}, ["--pool", "--criterion", "gcv", "--missing", "7,9"]),
    ],
)
def test_every_result(shops, program, options, flags):
    shops.to_csv("shops.csv", index=False)
    program("fit", "shops.csv", "--formula", LAGGED, *FLAGS, "--covariance", *flags, "-o", "theirs.h5")
    model = tamarack.fit(shops, LAGGED, **KEYS, covariance=True, **options)

    program(
        "predict", "theirs.h5", "shops.csv", "--terms", "--interval", 0.9, "--quantiles", "0.1,0.5", "-o", "out.csv"
    )
    predicted = model.predict(shops, terms=True, interval=0.9, quantiles=[0.1, 0.5])
    assert ["shop", "t", *predicted] == list(pd.read_csv("out.csv"))
    assert_same(predicted, pd.read_csv("out.csv"))

    for ours, theirs in zip(str(model).splitlines(), program("summary", "theirs.h5").splitlines(), strict=True):
        assert ours.startswith(theirs.partition("--")[0])
    assert_close(model.summary().to_dict(), json.loads(program("summary", "theirs.h5", "--json")))
    score = model.score(shops, start="2024-10-25")
    assert_close(score.to_dict(), json.loads(program("score", "theirs.h5", "shops.csv", "--from=2024-10-25", "--json")))
    assert list(score.groups.name) == list(model.groups.shop) == ["a", "b", "c, d"]
    program("coefficients", "theirs.h5", "-o", "out.csv")
    assert_same(model.coefficients(), pd.read_csv("out.csv"))
    program("curves", "theirs.h5", "--points", 7, "-o", "out.csv")
    assert_same(model.curves(7), pd.read_csv("out.csv"))
    assert_same(model.curves(7, group="b"), pd.read_csv("out.csv").query("shop == 'b'"))


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "UTC", "+05:30"])
def test_models_pass_both_ways_with_their_history(shops, program, zone):
    if zone:
        shops["t"] = shops.t.dt.tz_localize("UTC").dt.tz_convert(zone)
    is_new = shops.t >= shops.t.max() - pd.Timedelta("23h")
    past, new = shops[~is_new], shops[is_new].drop(columns="sales")
    past.to_csv("past.csv", index=False)
    new.to_csv("new.csv", index=False)
    stated = ["--time-zone", zone] if zone == "Europe/Paris" else []
    program("fit", "past.csv", "--formula", LAGGED, *FLAGS, *stated, "-o", "theirs.h5")
    program("predict", "theirs.h5", "new.csv", "-o", "expected.csv")
    expected = pd.read_csv("expected.csv")
    assert expected.prediction.notna().all()

    model = tamarack.fit(past, LAGGED, **KEYS)
    model.save("ours.h5")
    program("predict", "ours.h5", "new.csv", "-o", "out.csv")
    for predicted in (model.predict(new), pd.read_csv("out.csv"), tamarack.load("theirs.h5").predict(new)):
        assert_same(predicted, expected)
    assert_same(model.predict("new.csv"), expected)


def test_backtest_and_search(shops, program):
    shops.to_csv("shops.csv", index=False)
    steps = ["--from", "2024-10-30", "--every", "2d", "--window", "8d"]
    printed = program("backtest", "shops.csv", "--formula", LAGGED, *FLAGS, *steps, "-o", "out.csv", "--json")
    for table in (shops, "shops.csv"):
        result = tamarack.backtest(table, LAGGED, **KEYS, start="2024-10-30", every=pd.Timedelta("2D"), window="8d")
        assert_close(result.to_dict(), json.loads(printed))
        assert result.rmse == pytest.approx(json.loads(printed)["rmse"])
        assert len(result.predictions) == len(shops)
        assert_same(result.predictions.dropna(), pd.read_csv("out.csv"))

    formula, trials = "sales ~ s(price, k=K, ap=A)", ["--try", "K=3,9", "--try", "A=-5,0"]
    log = program(
        "search", "shops.csv", "--formula", formula, *FLAGS, *trials, "--validate-from=2024-10-30", "-o", "m.h5"
    )
    choices = {"K": [3, 9], "A": (-5, 0)}
    found = tamarack.search(shops, formula, choices, **KEYS, validate_from="2024-10-30")
    assert (found.log, found.formula) == (log, tamarack.load("m.h5").formula)
    early = shops.t < "2024-10-30"
    assert tamarack.search(shops[early], formula, choices, **KEYS, validate=shops[~early]).log == log


def test_files_and_commands(shops, program):
    shops.assign(t=shops.t.dt.strftime("%d/%m/%Y %H:%M")).to_csv("shops.csv", index=False, sep=";", decimal=",")
    text = {"date_format": "%d/%m/%Y %H:%M", "decimal": ","}
    expected = tamarack.fit(shops, FORMULA, **KEYS).predict(shops)
    model = tamarack.fit("shops.csv", FORMULA, **KEYS, **text)
    assert_same(model.predict(shops), expected)
    assert_same(model.predict(pd.read_csv("shops.csv", sep=";", decimal=",")), expected)

    assert tamarack.run("fit", "shops.csv", formula=FORMULA, **KEYS, **text, covariance=True, output="m.h5") == ""
    assert tamarack.run("score", "m.h5", "shops.csv", decimal=",") == program(
        "score", "m.h5", "shops.csv", "--decimal=,"
    )
    tamarack.run("predict", "m.h5", "shops.csv", decimal=",", quantiles=[0.1, 0.9], output="out.csv")
    assert_same(tamarack.load("m.h5").predict(shops, quantiles=[0.1, 0.9]), pd.read_csv("out.csv"))
    program("report", "m.h5", "shops.csv", "--decimal=,", "--only=b", "-o", "theirs.html")
    tamarack.load("m.h5").report("ours.html", shops, group="b")
    with open("ours.html") as ours, open("theirs.html") as theirs:
        assert ours.read() == theirs.read()


@pytest.mark.parametrize(("calendar", "form"), [("standard", "NETCDF4"), ("360_day", "NETCDF3_CLASSIC")])
def test_grids(program, calendar, form):
    rng = np.random.default_rng(2)
    times = xr.date_range("2001-01-01", periods=48, freq="MS", calendar=calendar)
    coordinates = {"time": times, "lat": np.float32([0.3, 0.2, 0.1]), "lon": [10.0, 20.0]}
    sst = rng.normal(size=(48, 3, 2)) + np.arange(48)[:, None, None] / 10
    sst[:, 1, 1] = np.nan
    variables = {"sst": (["time", "lat", "lon"], sst, {"units": "K"}), "enso": ("time", rng.normal(size=48))}
    ocean = xr.Dataset(variables, coordinates)
    ocean.to_netcdf("ocean.nc", format=form)
    formula = "sst ~ l(time) + f(month(time), m=1) + l(enso) + l(lag(sst, '1mo'))"
    program("fit", "ocean.nc", "--formula", formula, "--time", "time", "--covariance", "-o", "theirs.h5")
    program("predict", "theirs.h5", "ocean.nc", "--interval", 0.9, "-o", "expected.nc")
    program("coefficients", "theirs.h5", "-o", "maps.nc")
    expected = xr.load_dataset("expected.nc")

    model = tamarack.fit(ocean, formula, time="time", covariance=True)
    model.save("ours.h5")
    program("predict", "ours.h5", "ocean.nc", "--interval", 0.9, "-o", "out.nc")
    xr.testing.assert_allclose(xr.load_dataset("out.nc"), expected, rtol=1e-9)
    from_file = tamarack.fit("ocean.nc", formula, time="time", covariance=True)
    for own in (model, from_file, tamarack.load("theirs.h5")):
        xr.testing.assert_allclose(own.predict(ocean, interval=0.9), expected, rtol=1e-9)
        xr.testing.assert_allclose(own.coefficients(maps=True), xr.load_dataset("maps.nc"), rtol=1e-7)
        assert own.groups[["lat", "lon"]].equals(from_file.groups[["lat", "lon"]])
    assert model.coefficients(maps=True)["l(time):slope"].units == "K/year"
    assert model.predict(ocean).prediction.units == "K"
    assert set(model.curves(group=(0.28, 11)).lat) == {0.3}

    for change in (
        lambda own: own.isel(lat=[2, 0]).transpose("lon", "time", "lat"),
        lambda own: own.isel(lat=0, lon=1),
    ):
        xr.testing.assert_allclose(model.predict(change(ocean), interval=0.9), change(expected), rtol=1e-9)
    undecoded = xr.load_dataset("ocean.nc", decode_cf=False)
    np.testing.assert_allclose(model.predict(undecoded).prediction, expected.prediction, rtol=1e-9)
    with pytest.raises(tamarack.Error, match="time= must name its time axis"):
        tamarack.fit(ocean, "sst ~ l(enso)")


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_adapting_and_updating(shops, program, zone):
    if zone:
        shops["t"] = shops.t.dt.tz_localize("UTC").dt.tz_convert(zone)
    day = (shops.t - shops.t.min()).dt.days
    past, recent, new = shops[day < 10], shops[day.between(10, 11)], shops[day > 11]
    for name, rows in {"past": past, "recent": recent, "new": new, "shops": shops}.items():
        rows.to_csv(f"{name}.csv", index=False)
    flags = ["--formula", LAGGED, *FLAGS, "--adapt", "--horizon", "1d", *(["--time-zone", zone] if zone else [])]
    options = {**KEYS, "adapt": True, "horizon": pd.Timedelta("1D")}
    program("fit", "past.csv", *flags, "-o", "fitted.h5")
    program("update", "fitted.h5", "recent.csv", "-o", "theirs.h5")
    program("predict", "theirs.h5", "new.csv", "--terms", "--interval", 0.8, "--quantiles", 0.3, "-o", "expected.csv")
    expected = pd.read_csv("expected.csv")

    fitted = tamarack.fit(past, LAGGED, **options)
    before = fitted.predict(new)
    model = fitted.update(recent)
    assert model.updated == (len(recent), 0, 0)
    assert fitted.predict(new).equals(before)
    with pytest.warns(tamarack.Note) as notes:
        twice = model.update(recent)
    assert any("not learnt from" in str(note.message) for note in notes)
    fitted.save("ours.h5")
    program("update", "ours.h5", "recent.csv", "-o", "ours.h5")
    for own in (model, twice, tamarack.load("ours.h5"), tamarack.load("fitted.h5").update(recent)):
        assert_same(own.predict(new, terms=True, interval=0.8, quantiles=0.3), expected)
    printed = json.loads(program("score", "theirs.h5", "new.csv", "--interval", 0.8, "--json"))
    assert_close(model.score(new, interval=0.8).to_dict(), printed)
    assert model.score(new, interval=0.8).coverage == printed["coverage"]

    steps = ["--from", "2024-10-31", "--every", "2d", "--gap", "6h", "--quantiles", "0.1,0.9", "--json"]
    printed = json.loads(program("backtest", "shops.csv", *flags, *steps, "-o", "expected.csv"))
    result = tamarack.backtest(shops, LAGGED, **options, start="2024-10-31", every="2d", gap="6h", quantiles=[0.1, 0.9])
    assert_close(result.to_dict(), printed)
    assert list(result.leads.lead) == [own["lead"] for own in printed["leads"]]
    assert_same(result.predictions.dropna(), pd.read_csv("expected.csv"))


def test_combining_and_reconciling(shops, program):
    shops = shops.assign(low=shops.sales - shops.price, flat=6.0).sample(frac=1, random_state=0)
    shops.to_csv("shops.csv", index=False)
    program("combine", "shops.csv", "--target=sales", "--experts=low,flat", *FLAGS, "--horizon=3h", "-o", "out.csv")
    mixed = tamarack.combine(shops, "sales", ["low", "flat"], **KEYS, horizon="3h")
    assert list(mixed) == ["prediction", "weight:low", "weight:flat"]
    assert mixed.index.equals(shops.index)
    assert_same(mixed, pd.read_csv("out.csv"))

    model = tamarack.fit(shops, FORMULA, **KEYS)
    model.save("model.h5")
    program("predict", "model.h5", "shops.csv", "--reconcile", "a", "-o", "out.csv")
    assert_same(model.predict(shops, reconcile="a"), pd.read_csv("out.csv"))
    assert_close(
        model.score(shops, reconcile="a").to_dict(),
        json.loads(program("score", "model.h5", "shops.csv", "--reconcile=a", "--json")),
    )
