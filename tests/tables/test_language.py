"""What rules mean, and what is refused."""

import pickle
import time

import numpy as np
import pandas as pd
import pytest
from records import check_language

import ontonet as on

FRAME = pd.DataFrame(
    {
        "a": [1.0, 5.0],
        "b": [2.0, 2.0],
        "total.rev": [3.0, 3.0],
        "staff costs": [0.0, 4.0],
        "class": ["retail", "mining"],
        "employed": [True, False],
        "day": pd.to_datetime(["2024-01-30", "2024-02-02"]),
    }
)


def broken(rules, frame=FRAME):
    return on.check_table(frame, rules).row.tolist()


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("balance: total.rev == a + b  # a comment", [1]),
        ("0 < a < b", [1]),
        ("a - (b - 1) / 2 * 3 <= -0.5", [1]),
        ("a = 5 OR b <> 2", [0]),
        ("`staff costs` > 0", [0]),
        ("staff_costs ≥ 1", [0]),
        ('if class in ("retail", "food") then `staff costs` > 0', [0]),
        ("class not in ['mining']", [1]),
        ('class == "RETAIL"', [1]),
        ("a in (1, 2, 3)", [1]),
        ("if a > 2 then employed else not employed", [0, 1]),
        ("if a > 0 then if b > 2 then a == 0 else a == 1", [1]),
        ("employed == (a < 2)", []),
        ("employed == true", [1]),
        ("a + employed <= 2", [1]),
        ('day >= "2024-01-31"', [0]),
        ('day - "2024-01-01" <= 29', [1]),
        ("b > 0\na / b <= 0.5", [1]),
        ("if b < 0 or b > 0 and a > 0 then 1 == 1", []),
        ("if b > 0 then a / b >= 1", [0]),
        ("0.1 * a + 0.2 * a == 0.3 * a", []),
        ("integer a\na / 2 == 0.5", [1]),
    ],
)
def test_a_rule(rule, rows):
    assert broken(rule) == rows


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("total.rve > 0", "did you mean 'total.rev'"),
        ("a * b <= 3", "product of columns"),
        ("a ** 2 <= 3", "power"),
        ("a / b <= 3", "sign of its denominator"),
        ("a <= mean(a)", "across rows"),
        ("a >= a[-1]", "across rows"),
        ("abs(a) <= 3", r"abs\(\)"),
        ("__import__('os')", "function"),
        ("a + b", "comparison is missing"),
        ("a", "not a yes/no column"),
        ("if a > 1 b > 2", "sign is missing"),
        ("if a > 1", "needs its 'then'"),
        ("(a > 1", "brackets"),
        ("a > 1 & b > 1", "write 'and'"),
        ("staff costs > 0", "backticks"),
        ('class < "x"', "text can only be compared"),
        ("class == 3", "texts in quotes"),
        ("day > 3", "date compares with another date"),
        ('day > "31/01/2024"', "not a date"),
        ("a <= 1e400", "out of range"),
        ("a >= 1,000", "comma is out of place"),
        ("a > 0 => b > 0", "write if"),
        ("a is not null", "whether a cell is missing"),
        ("a / 0 < 1", "divides by zero"),
        ("integer a b", "commas"),
        ("(" * 100 + "a > 0" + ")" * 100, "limit of nesting"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(rule, message):
    with pytest.raises(on.InputError, match=f"line 3: .*{message}"):
        on.repair_table(FRAME, f"# first\nb <= 9\n{rule}")


def test_rules_come_as_text_lines_or_a_file(tmp_path):
    (path := tmp_path / "r.rules").write_bytes("a <= 2\r\n\r\nb ≥ 0".encode("utf-16"))
    assert broken(path) == broken(["a <= 2", "b >= 0"]) == [1]
    for bad, message in [("r.rules", "give a Path"), ("# none", "no rules"), (3, "must be a text")]:
        with pytest.raises(on.InputError, match=message):
            broken(bad)


def test_a_check_names_the_rule_and_its_amount():
    found = on.check_table(FRAME, 'cap: 2 * a <= 4\nif a > 0 then b >= 2.5\nclass == "retail"')
    assert found.rule.tolist()[:2] == ["if a > 0 then b >= 2.5", "cap"]
    assert found.amount.tolist() == [0.5, 6, 0.5, 1]


def test_nested_logic_is_not_multiplied_out():
    """As alternatives of plain comparisons, this would have 2⁶⁰."""
    frame = pd.DataFrame(np.zeros((1, 121))).add_prefix("x")
    clauses = " and ".join(f"(x{2 * k} >= 1 or x{2 * k + 1} >= 2)" for k in range(60))
    result = on.repair_table(frame, f"x120 >= 100 or ({clauses})", scales=1)
    assert result.feasible.all() and result.cost[0] == 60


def test_long_and_explosive_rules_end_quickly():
    began, frame = time.process_time(), pd.DataFrame({"a": [1.0]})
    assert broken(" + ".join(["a"] * 20_000) + " == 20000", frame) == []
    rule = "a > 0"
    for _ in range(28):
        rule = f"(if {rule} then a > 1 else a < 2)"
    with pytest.raises(on.InputError, match="nested too deeply"):
        broken(rule, frame)
    assert time.process_time() - began < 20


def test_damaged_rules_are_refused_or_obeyed():
    assert {"refused", "repaired"} <= set(map(check_language, range(200)))


def test_formulas_serve_a_projector():
    rules = "integer n\nboolean on\nn == x + y\nif on then x >= 2 else x <= 0"
    columns = ["n", "on", "x", "y"]
    x = np.random.default_rng(0).normal(size=(50, 4)) * 2
    projector = on.Projector([on.Formulas(rules, columns)], shape=(4,))
    batch = pickle.loads(pickle.dumps(projector))(x)
    table = on.repair_table(pd.DataFrame(x, columns=columns), rules, scales=1)
    assert set(batch.status) == {"optimal"} and np.allclose(batch.cost, table.cost)
    assert np.allclose(batch.positions, table.table)
    assert (batch.positions[:, :2] % 1 == 0).all()


def test_formulas_hold_for_each_object_beside_other_rules():
    rules = [on.Formulas("integer x, y\n0 <= x <= 1", ["x", "y"]), on.NoOverlap()]
    scene = on.Scene([[0.2, 0.1], [0.4, 0.2], [0.3, 0.4]], sizes=[1, 1], rules=rules)
    result = on.repair(scene)
    assert result.status == "optimal"
    assert result.positions.tolist() == [[0, 0], [1, 0], [0, 1]]
    never = on.Scene(
        [[0.2, 0.1]], rules=[on.Formulas("integer x\n0.2 < x + y < 0.4\ny == 0", ["x", "y"])]
    )
    assert on.repair(never).status == "infeasible"
