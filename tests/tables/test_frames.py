"""Kinds of frames and of columns, and what a result says."""

import datetime as dt
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ontonet as on

DAY = dt.date(2024, 1, 30)
RULES = """
balance: total == part + rest
if age < 15 then part == 0 and not employed
if sector in ("retail", "food") then age >= 18
out >= start + 1
"""
CELLS = {
    "id": ["007", "=1+1", None],
    "age": [40, 3, 17],
    "employed": [True, True, False],
    "sector": ["retail", "mining", "food"],
    "total": [0.1 + 0.2, 9.0, 5.0],
    "part": [0.1, 2.0, 1.0],
    "rest": [0.2, 7.0, None],
    "start": [DAY] * 3,
    "out": [DAY.replace(day=31), DAY, None],
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_comes_back_as_its_own_kind(make):
    frame = make(CELLS)
    result = on.repair_table(frame, RULES, locked=["age", "total", "start"])
    assert type(result.table) is type(result.changes) is type(result.conflicts) is type(frame)
    assert nw.from_native(result.table).schema == nw.from_native(frame).schema
    assert nw.from_native(result.table).to_arrow().to_pydict() == CELLS | {
        "employed": [True, False, False],
        "sector": ["retail", "mining", "mining"],
        "part": [0.1, 0, 1],
        "rest": [0.2, 9, 4],
        "out": [DAY.replace(day=31), DAY.replace(day=31), None],
    }
    assert nw.from_native(frame).to_arrow().to_pydict() == CELLS
    assert result.status.tolist() == ["optimal"] * 3 and result.cost[[0, 2]].tolist() == [0, 1]
    changes = nw.from_native(result.changes)
    assert changes.columns == ["row", "column", "before", "after"]
    assert changes["row"].to_list() == [1, 1, 1, 1, 2, 2]
    assert len(on.check_table(frame, RULES)) == 3 and len(on.check_table(result.table, RULES)) == 0


@pytest.mark.parametrize(
    "dtype", ["int8", "uint64", "Int32", "float32", "Float64", "int64[pyarrow]", "object", "str"]
)
def test_pandas_keeps_its_index_and_types(dtype):
    frame = pd.DataFrame({"a": [1, 50], "b": [2, 9], 3: [3, 0]}, ["x", "x"]).astype(dtype)
    result = on.repair_table(frame, "a + b == `3`", scales=1)
    assert result.table.index.equals(frame.index) and result.table.dtypes.equals(frame.dtypes)
    assert result.table.iloc[0].equals(frame.iloc[0]) and result.cost[1] > 0
    assert on.check_table(result.table, "a + b == `3`").empty


def test_a_type_bounds_its_column():
    frame = pd.DataFrame({"a": np.int8([100]), "b": [300]})
    assert on.repair_table(frame, "a == b", scales=1).table.values.tolist() == [[127, 127]]
    result = on.repair_table(frame, "a == b", locked="b")
    assert result.conflicts.rule.tolist() == ["a == b", "type of a"]
    assert on.repair_table(frame, "number a\n2 * a == 1").table.a[0] == 0.5


def test_decimals_among_objects_may_gain_digits():
    frame = pd.DataFrame({"part": [Decimal("9.10")], "total": [Decimal("9.99")]})
    result = on.repair_table(frame, "total == 2 * part", locked="part")
    assert result.table.total.tolist() == [Decimal("18.20")]


def test_decimals_times_and_durations():
    noon = dt.datetime(2024, 3, 1, 12, tzinfo=dt.UTC)
    frame = pa.table(
        {
            "net": [Decimal("1.00")],
            "gross": [Decimal("1.01")],
            "at": pa.array([noon], pa.timestamp("ns", "Europe/Oslo")),
            "took": [dt.timedelta(hours=30)],
        }
    )
    rules = 'gross >= 1.075 * net\nat < "2024-03-01"\ntook <= 1'
    assert on.repair_table(frame, rules, locked="net").table.to_pylist()[0] == {
        "net": Decimal("1.00"),
        "gross": Decimal("1.08"),
        "at": noon - dt.timedelta(hours=13, seconds=1),
        "took": dt.timedelta(days=1),
    }


def test_scores_end_as_the_nearest_legal_labels():
    frame = pd.DataFrame({"dog": [0.9, 0.6, 0.2], "animal": [0.3, 0.1, 0.7]})
    for objective in "squares", "cells":
        result = on.repair_table(
            frame, "boolean dog, animal\nif dog then animal", minimize=objective
        )
        assert result.table.values.tolist() == [[1, 1], [0, 0], [0, 1]]


def test_ones_and_zeros_may_stand_as_conditions():
    frame = pd.DataFrame({"a": [1.0, 0, None], "b": [0, 0, 1]})
    assert on.repair_table(frame, "if a then b", locked="a").table.b.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda cells: pd.DataFrame(cells).astype({"kind": "category"}),
        lambda cells: pl.DataFrame(cells).cast({"kind": pl.Enum(["a", "b", "c"])}),
        lambda cells: pl.DataFrame(cells).cast({"kind": pl.Categorical}),
        lambda cells: pa.table(cells | {"kind": pa.array(cells["kind"]).dictionary_encode()}),
    ],
)
def test_a_changed_category_costs_its_weight_and_is_the_commonest(make):
    frame = make({"kind": ["a", "a", "b", "c", "c", "c"], "x": [1.0, 9, 0, 0, 0, 7]})
    rules = 'if kind == "a" then x <= 0\nif x == 7 then kind == "new"'
    result = on.repair_table(frame, rules, weights={"kind": 4}, scales=1)
    assert nw.from_native(result.table)["kind"].to_list() == ["a", "c", "b", "c", "c", "c"]
    assert result.cost[:3].tolist() == [1, 4, 0]
    table = on.repair_table(frame, rules, locked="x").table
    assert nw.from_native(table)["kind"].to_list()[-1] == "new"


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"size": pd.Categorical(["small"], ["small", "large"])}),
        pl.DataFrame({"size": pl.Series(["small"], dtype=pl.Enum(["small", "large"]))}),
    ],
)
def test_a_category_may_take_any_value_of_its_type(frame):
    table = on.repair_table(frame, 'size != "small"').table
    assert list(table["size"]) == ["large"] and table["size"].dtype == frame["size"].dtype


def test_the_report_doubts_a_misspelt_category():
    frame = pd.DataFrame({"sector": ["retail", "food"], "staff": [0, 0]})
    report = str(on.repair_table(frame, 'if sector in ("retial", "food", "foods") then staff > 0'))
    assert "'retial'; did you mean 'retail'?" in report and "is 'foods'" not in report


def test_accents_match_however_they_are_encoded():
    frame = pd.DataFrame({"dur\u00e9e": ["cafe\u0301"], "कीमत": [0]})
    assert len(on.check_table(frame, 'if dure\u0301e == "caf\u00e9" then कीमत > 0')) == 1


def test_categories_compare_with_each_other():
    frame = pd.DataFrame({"home": [*"abc"], "away": [*"acc"], "km": [0.0, 1, 9]})
    result = on.repair_table(
        frame, "if km > 0 then home != away\nif km <= 1 then home == away", scales=1
    )
    assert result.cost.round(6).tolist() == [0, 0, 1] and set(result.status) == {"optimal"}
    assert result.table.home[2] != result.table.away[2]


def test_a_class_covers_its_descendants():
    ontology = on.Ontology.from_paths(["animal > dog", "animal > bird > hen", "plant > oak"])
    frame = pd.DataFrame({"kind": ["dog", "hen", "oak"], "legs": [4, 0, 4]})
    rules = 'if kind == "animal" then legs >= 2 else legs == 0'
    table = on.repair_table(frame, rules, ontology=ontology, locked="kind").table
    assert table.legs.tolist() == [4, 2, 0]


def test_only_forced_cells_are_filled():
    nan = np.nan
    frame = pd.DataFrame(
        [[nan, nan, 10, 2], [nan, nan, 10, nan], [6, nan, nan, 2]], columns=[*"absd"]
    )
    rules = "a + b == s\na - b == d\nb >= 0"
    filled = [[6, 4, 10, 2], [nan, nan, 10, nan], [6, 4, 10, 2]]
    np.testing.assert_array_equal(on.repair_table(frame, rules).table, filled)
    assert on.repair_table(frame, rules, locked="b").table.b.isna().all()
    assert on.check_table(frame, rules).empty
    empty = pa.table({"a": [1.5e12], "b": [1e12], "c": [None]})
    assert on.repair_table(empty, "a == b + c").table.to_pylist() == [
        {"a": 1.5e12, "b": 1e12, "c": 5e11}
    ]


@pytest.mark.parametrize("objective", ["squares", "cells"])
def test_strict_comparisons(objective):
    frame = pd.DataFrame({"a": [1e-30, 0, 1e9, 1e-30], "b": [0, -1, 1e9, 0], "c": [0.0, 0, 0, 1]})
    table = on.repair_table(frame, "a > 0\na > b\nc <= b + a", minimize=objective, scales=1).table
    assert table.iloc[0].equals(frame.iloc[0]) and table.eval("a > 0 and a > b").all()
    assert on.repair_table(frame[3:], "a > 0\nc <= a", locked="a").status[0] == "optimal"


def test_default_scales():
    frame = pd.DataFrame({"a": [0, 1, 3.0], "b": [100, 100, 101.0], "c": [0, 0, 3.0], "d": 0.0})
    scales = on.repair_table(frame, "a + b + c + d >= 0").scales
    assert scales == pytest.approx({"a": 1.48, "b": 10, "c": 2**0.5, "d": 1})


def test_ties_go_to_the_typical_row():
    frame = pd.DataFrame({"a": [10.0, 11, 12, 1100], "b": [5.0, 6, 7, 6], "t": [15.0, 17, 19, 17]})
    result = on.repair_table(frame, "a + b == t", minimize="cells")
    assert result.changes.values.tolist() == [[3, "a", 1100, 11]]
    assert 'minimize="cells"' in str(on.repair_table(frame, "a + b == t"))


def test_a_row_that_cannot_be_repaired_stays_and_names_its_conflict():
    frame = pd.DataFrame({"a": [1.0, 9], "b": [0.0, 0], "c": [-1.0, -1]})
    result = on.repair_table(frame, "low: b >= a\nb >= -5\nhigh: b <= 5\nc >= 0", locked="a")
    assert result.status.tolist() == ["optimal", "infeasible"]
    assert result.table.values.tolist() == [[1, 1, 0], [9, 0, -1]]
    assert result.conflicts.values.tolist() == [[1, "low"], [1, "high"]]
    assert (
        "2  c >= 0" in str(result)
        and "1  low; high" in str(result)
        and "b: 1 changed" in str(result)
    )


def test_rules_that_never_hold_are_reported_once():
    frame = pd.DataFrame({"a": np.arange(500.0), "b": 0.0})
    result = on.repair_table(frame, "a >= b + 1\nb >= 0\nb >= a")
    assert set(result.status) == {"infeasible"} and result.table.equals(frame)
    assert result.conflicts.rule.tolist() == ["a >= b + 1", "b >= a"]
    assert str(result).count("never hold together") == 1


def test_an_empty_frame():
    result = on.repair_table(pd.DataFrame(CELLS)[:0], "age >= total")
    assert result.table.empty and result.changes.empty and "0 rows" in str(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frame": np.ones((2, 2))}, "pandas, Polars or Arrow"),
        ({"frame": pd.DataFrame({"age": [1, np.inf]})}, "row 1: the column 'age' is inf"),
        ({"frame": pd.DataFrame({"age": [1, "x"]})}, "mixes types"),
        ({"frame": pd.DataFrame({"age": ["1", "x"]})}, "row 1: the column 'age' is 'x'"),
        ({"minimize": "cell"}, "did you mean 'cells'"),
        ({"locked": ["aeg"]}, "did you mean 'age'"),
        ({"weights": {"age": 0}}, "weight of 'age'"),
        ({"scales": -1}, "scales"),
        ({"like": pd.DataFrame({"x": [1]})}, "same columns"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(on.InputError, match=message):
        on.repair_table(**{"frame": pd.DataFrame(CELLS), "rules": "age >= 0"} | change)


def test_partitions_on_a_cluster_match_the_whole():
    distributed, dd = pytest.importorskip("distributed"), pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(300, 3)), columns=[*"abc"])
    rules = "a + b == c\nif a > 1 then b >= 1"
    settings = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster):
        parts = dd.from_pandas(frame, npartitions=5)
        table = parts.map_partitions(
            lambda part: on.repair_table(part, rules, like=frame).table, meta=parts
        ).compute()
    assert table.equals(on.repair_table(frame, rules).table)


@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/Santiago", "UTC", "+05:30"])
def test_midnights_in_a_zone_are_days_of_its_calendar(zone):
    days = pd.to_datetime(["2024-03-31", "2024-04-01", "2024-10-27", "2024-10-28"])
    stays = pd.DataFrame({"begin": days[[0, 2, 0]], "end": days[[1, 3, 0]]})
    local, rules = stays.apply(lambda column: column.dt.tz_localize(zone)), "end == begin + 1"
    result = on.repair_table(local, [rules, 'begin >= "2024-03-31"'], locked="begin")
    assert result.changes["row"].tolist() == [2]
    assert result.table["end"].tolist() == days[[1, 3, 1]].tz_localize(zone).tolist()
