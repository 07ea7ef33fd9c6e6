"""Every kind of table and column means the same."""

import datetime
import decimal
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest
import tamarack

FORMULA = "sales ~ s(price) + c(offer) + l(staff) + s(hour(t)) + l(lag(sales, '1h'))"
KEYS = {"group": "shop", "time": "t"}


def predictions(table):
    if isinstance(table, pa.RecordBatchReader):
        table = table.read_all()
    return np.array(table["prediction"], float)


def parquet(frame):
    frame.to_parquet("shops.parquet", row_group_size=100)
    return "shops.parquet"


class Stream:
    """Has nothing but Arrow's interface."""

    def __init__(self, frame):
        self.table = pa.table(frame)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.to_reader(77).__arrow_c_stream__(requested_schema)


KINDS = {
    "pandas with an index": (lambda frame: frame.set_index(["shop", "t"]), pd.DataFrame),
    "pandas with its own nulls": (lambda frame: frame.convert_dtypes(), pd.DataFrame),
    "pandas on Arrow": (lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype), pd.DataFrame),
    "pandas with objects": (lambda frame: frame.astype(object), pd.DataFrame),
    "pandas with categories": (lambda frame: frame.astype("category"), pd.DataFrame),
    "polars": (pl.from_pandas, pl.DataFrame),
    "lazy polars": (lambda frame: pl.from_pandas(frame.astype({"offer": "category"})).lazy(), pl.DataFrame),
    "Arrow in slices": (lambda frame: pa.Table.from_batches(pa.table(frame).to_batches(77)), pa.Table),
    "Arrow's reader": (lambda frame: pa.table(frame).to_reader(77), pa.RecordBatchReader),
    "any Arrow stream": (Stream, pa.Table),
    "a Parquet data set": (lambda frame: pyarrow.dataset.dataset(parquet(frame)), pa.Table),
    "a Parquet file": (parquet, pd.DataFrame),
    "series": (lambda frame: dict(frame.items()), dict),
    "lists": (lambda frame: frame.to_dict("list"), dict),
}


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_table(shops, kind, zone):
    make, result = KINDS[kind]
    if zone:
        shops["t"] = shops.t.dt.tz_localize("UTC").dt.tz_convert(zone)
    shops = shops.sample(frac=1, random_state=0, ignore_index=True).astype({"staff": "Int64"})
    for row, name in enumerate(shops):
        shops.loc[row, name] = None
    shops.to_csv("shops.csv", index=False, na_rep="NA")
    expected = predictions(tamarack.fit("shops.csv", FORMULA, **KEYS, missing="NA").predict("shops.csv"))
    assert 5 < np.isnan(expected).sum() < 20
    predicted = tamarack.fit(make(shops), FORMULA, **KEYS).predict(make(shops))
    assert isinstance(predicted, result)
    np.testing.assert_allclose(predictions(predicted), expected, rtol=1e-9)


def test_results_keep_the_index_and_use_nulls(shops):
    model = tamarack.fit(shops, "sales ~ l(price)", group="staff")
    new = shops.sample(9, random_state=0).assign(staff=[9, *[1] * 8])
    assert model.predict(new).index.equals(new.index)
    assert model.predict(new[:0]).shape == (0, 1)
    assert model.predict(pl.from_pandas(new))["prediction"].null_count() == 1
    assert model.predict(pa.table(new))["prediction"].null_count == 1
    assert model.groups.staff.dtype == np.int64
    assert isinstance(tamarack.fit(pl.from_pandas(shops), "sales ~ c(offer)").coefficients(), pl.DataFrame)


X = np.arange(12)
COLUMNS = [
    *(
        X.astype(name)
        for name in ("i1", "u1", "i2", "u2", "u4", "u8", "f2", "f4", ">f8", ">i8", "g", "m8[s]", "U2", "S2")
    ),
    np.repeat(X, 2)[::2],
    np.frombuffer(b"\0" + X.astype("f8").tobytes(), "f8", offset=1),
    memoryview(X),
    range(12),
    [decimal.Decimal(int(x)) for x in X],
    pd.to_timedelta(X, "s"),
    pd.arrays.SparseArray(X),
    *(pa.array(X).cast(name) for name in ("int8", "uint8", "int16", "uint16", "uint32", "uint64", "float16", "string")),
    *(pa.array([decimal.Decimal(int(x)) for x in X], own) for own in (pa.decimal32(5, 2), pa.decimal256(60, 30))),
    pa.array(1000 * X, pa.duration("ms")),
    pa.array(X.astype("i4"), pa.time32("s")),
    pa.array(X).dictionary_encode(),
    pa.array(np.arange(-3, 12))[3:],
    pl.Series(X).cast(pl.Decimal(20, 3)),
]


@pytest.mark.parametrize("column", COLUMNS, ids=range(len(COLUMNS)))
def test_kinds_of_number(column):
    model = tamarack.fit({"x": X, "y": 3.0 + 2 * X}, "y ~ l(x)")
    np.testing.assert_allclose(model.predict({"x": column})["prediction"], 3 + 2 * X, rtol=1e-6)


def test_negative_decimals_booleans_and_masks():
    model = tamarack.fit({"x": [-2, 0, 2, 3], "y": [-2, 0, 2, 3]}, "y ~ l(x)")
    for column, expected in [
        (pa.array([decimal.Decimal("-1.25"), None], pa.decimal128(9, 2)), [-1.25, np.nan]),
        (pa.array([False] * 9 + [None, True])[8:], [0, np.nan, 1]),
        (pd.array([True, None]), [1, np.nan]),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), [1, np.nan, 3]),
        (pa.nulls(2), [np.nan, np.nan]),
    ]:
        np.testing.assert_allclose(model.predict({"x": column})["prediction"], expected, atol=1e-6)


@pytest.mark.parametrize("make", [lambda keys: pd.array(keys, "Int64"), pa.array, pl.Series, list])
def test_long_integers_stay_apart_beside_nulls(make):
    keys = [2**60, 2**60 + 1] * 5 + [None]
    model = tamarack.fit({"id": make(keys), "x": X[:11], "y": X[:11]}, "y ~ l(x)", group="id")
    assert list(model.groups["id"]) == [str(2**60), str(2**60 + 1)]
    assert list(model.groups["rows"]) == [5, 5]


def test_unused_categories_are_no_levels(shops):
    shops["offer"] = shops.offer.astype("category").cat.add_categories("never")
    for table in (shops, pa.table(shops)):
        assert tamarack.fit(table, "sales ~ c(offer)").result("coefficients").shape == (1, 4)


DAYS = np.arange("2024-02-20", "2024-03-10", dtype="M8[D]")


@pytest.mark.parametrize(
    "days",
    [
        *(DAYS.astype(f"M8[{unit}]") for unit in ("D", "h", "s", "ms", "ns")),
        DAYS.tolist(),
        pa.array(DAYS),
        pa.array(DAYS).cast(pa.date64()),
        pl.Series(DAYS),
        pd.PeriodIndex(DAYS, freq="D"),
    ],
)
def test_dates_count_in_seconds_and_name_levels(days):
    y = 2.0 * np.arange(len(DAYS))
    model = tamarack.fit({"day": days, "y": y}, "y ~ l(day)")
    assert model.curves(2)["x"][-1] == DAYS[-1].astype("M8[s]").astype(int)
    assert model.coefficients()["estimate"][-1] == pytest.approx(2 * 365.25)
    levels = tamarack.fit({"day": days, "y": y}, "y ~ c(day)").coefficients()["parameter"]
    assert list(levels[1:]) == list(map(str, DAYS))


def test_zones(shops):
    formula = "sales ~ s(hour(t))"
    paris = shops.assign(t=shops.t.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"))
    local = paris.assign(t=paris.t.dt.tz_localize(None))
    expected = predictions(tamarack.fit(local, formula).predict(local))
    model = tamarack.fit(paris, formula)
    assert model.options["time_zone"] == "Europe/Paris"
    for table in (paris, local, paris.assign(t=paris.t.dt.tz_convert("Asia/Tokyo"))):
        np.testing.assert_allclose(predictions(model.predict(table)), expected, rtol=1e-9)

    # Python takes the two 2:00 of that night for equal.
    zone = zoneinfo.ZoneInfo("Europe/Paris")
    night = [datetime.datetime.fromtimestamp(1729980000 + 3600 * hour, zone) for hour in range(8)]
    for times, options in ((night, {}), ([own.replace(tzinfo=None) for own in night], {"time_zone": "Europe/Paris"})):
        line = tamarack.fit({"t": times, "y": X[:8]}, "y ~ l(t)", time="t", **options)
        assert line.groups["sigma"][0] < 1e-6

    with pytest.raises(tamarack.Error, match="must have offsets"):
        tamarack.fit(shops, "sales ~ l(t)", time="t").predict(paris)
    with pytest.raises(tamarack.UsageError, match="choose one with time_zone="):
        tamarack.fit(paris.assign(u=paris.t.dt.tz_convert("UTC")), "sales ~ s(hour(t)) + s(hour(u))")


def test_a_stream_larger_than_its_memory(shops):
    first, copies, most_held = pa.record_batch(shops), 150, 0
    expected = tamarack.fit(pd.concat([shops] * copies), "sales ~ s(price) + c(offer)", group="shop", ap=-3)

    def reader():
        def batches():
            nonlocal most_held
            for _ in range(copies):
                batch = first.take(np.arange(len(shops)))
                most_held = max(most_held, pa.total_allocated_bytes() - before)
                yield batch
            expected.predict(shops[:1])  # a generator may itself use the package

        before = pa.total_allocated_bytes()
        return pa.RecordBatchReader.from_batches(first.schema, batches())

    model = tamarack.fit(reader(), expected.formula, group="shop", ap=-3, memory="4M")
    predicted = predictions(model.predict(reader(), memory="4M"))
    np.testing.assert_allclose(predicted, np.tile(predictions(expected.predict(shops)), copies), rtol=1e-9)
    assert most_held < 10 * first.nbytes


def test_a_model_keeps_nothing_of_its_table():
    table = {"t": np.arange(50.0), "y": np.sin(np.arange(50.0))}
    model = tamarack.fit(table, "y ~ l(lag(y, 1)) + l(lag(y, 2))", time="t")
    for values in table.values():
        values[:] = 0
    assert model.predict({"t": [50]})["prediction"] == pytest.approx(np.sin(50), abs=1e-5)


def test_dlpack():
    class Tensor:
        def __dlpack__(self, **options):
            return X.__dlpack__(**options)

        def __dlpack_device__(self):
            return X.__dlpack_device__()

    model = tamarack.fit({"x": Tensor(), "y": 2.0 * X}, "y ~ l(x)")
    assert model.coefficients()["estimate"][-1] == pytest.approx(2)
