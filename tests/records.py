"""Rules over tables, judged without the package: a plain reading of them, and brute force."""

import ast
import itertools
import random
import re

import numpy as np
import pandas as pd

import ontonet as on

NAMES, VALUES = list("abcd"), range(-3, 4)
GRID = np.array(list(itertools.product(VALUES, repeat=len(NAMES))))


def obeys(frame, rules, slack=0.0):
    """Whether each row obeys each rule on numbers. A NaN obeys any comparison, and its opposite."""
    columns = {name.replace(".", "_"): frame[name].to_numpy() for name in frame}

    def terms(node, sign=1):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            return terms(node.left, sign) + terms(
                node.right, sign if isinstance(node.op, ast.Add) else -sign
            )
        return [sign * eval(ast.unparse(node), {}, columns)]

    def compare(left, op, right, wanted):
        if isinstance(op, ast.In | ast.NotIn):
            same = wanted == isinstance(op, ast.In)
            found = [compare(left, ast.Eq(), each, same) for each in right.elts]
            return (np.any if same else np.all)(found, axis=0)
        parts = terms(left) + terms(right, -1)
        gap, near = sum(parts) + np.zeros(len(frame)), slack * sum(map(abs, parts))
        sign = {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "=", "NotEq": "<>"}
        signs = set(sign[type(op).__name__])
        signs = signs if wanted else set("<=>") - signs
        found = {"<": gap < 0, "=": abs(gap) <= near, ">": gap > 0}
        return np.any([np.isnan(gap), *(found[sign] for sign in signs)], axis=0)

    def holds(node, wanted=True):
        match node:
            case ast.BoolOp(op, values):
                every = isinstance(op, ast.And) == wanted
                return (np.all if every else np.any)([holds(v, wanted) for v in values], axis=0)
            case ast.UnaryOp(ast.Not(), operand):
                return holds(operand, not wanted)
            case ast.Call(args=[condition, *outcomes]):
                then, otherwise = [*(holds(o, wanted) for o in outcomes), wanted][:2]
                return (holds(condition, False) | then) & (holds(condition) | otherwise)
            case ast.Compare(left, ops, others):
                pairs = zip([left, *others], ops, others, strict=False)
                return (np.all if wanted else np.any)([compare(*p, wanted) for p in pairs], axis=0)
        return columns[node.id] != (not wanted)

    found = []
    for line in rules.splitlines():
        line = re.sub(r"(?<=[a-z])\.(?=[a-z])", "_", line)
        if line.startswith(("integer ", "boolean ")):
            cells = np.array([columns[name] for name in line[8:].split(", ")], float)
            whole = np.rint(cells) if line[0] == "i" else cells > 0.5
            found.append(((cells == whole) | np.isnan(cells)).all(axis=0))
        else:
            line = f"({line})" if line.startswith("if ") else line
            line = re.sub(" then | else ", ", ", line.replace("(if ", "IF("))
            found.append(holds(ast.parse(line, mode="eval").body))
    return np.transpose(found)


def spoilt(frame, count):
    """With so many gross errors in each row."""
    rng, x = np.random.default_rng(0), frame.to_numpy(copy=True)
    for row in x:
        cells = rng.choice(np.flatnonzero(row), count, replace=False)
        row[cells] *= rng.choice([10, 1000, 0.1, -1], count)
    return pd.DataFrame(x, columns=frame.columns)


def random_rule(rng, depth):
    """An `if` is always in brackets."""
    kind = rng.randrange(6) if depth else rng.choice([0, 0, 0, 0, 0, 6])
    if kind == 0:
        names = rng.sample(NAMES, rng.choice([1, 1, 2, 2, 3]))
        left = " + ".join(f"{rng.choice([1, 1, -1, 2, -2, 3])} * {name}" for name in names)
        return f"{left} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {rng.randint(-4, 4)}"
    if kind == 6:
        listed = f"{rng.choice(['in', 'not in'])} {tuple(rng.sample(VALUES, 3))}"
        return f"{rng.choice(NAMES)} {listed}"
    a, b, c = (random_rule(rng, rng.randrange(depth)) for _ in range(3))
    forms = "{} or {}", "{} and {}", "not {}", "if {} then {}", "if {} then {} else {}"
    return f"({forms[kind - 1].format(a, b, c)})"


def check_rules(seed):
    """Random rules over small integers, with locks, weights and missing cells."""
    rng = random.Random(seed)
    lines = [random_rule(rng, rng.randrange(4)) for _ in range(rng.randint(1, 5))]
    lines += [f"-3 <= {name} <= 3" for name in NAMES]
    rules = "\n".join([*lines, f"integer {', '.join(NAMES)}"])
    obeyed = obeys(pd.DataFrame(GRID, columns=NAMES), rules)
    legal = GRID[obeyed.all(axis=1)]
    cells = [*range(-4, 5), *[np.nan] * (seed % 2), *[0.5, -1.3] * (seed % 3 == 0)]
    x = np.array([rng.choices(cells, k=len(NAMES)) for _ in range(12)], float)
    frame, locked = pd.DataFrame(x, columns=NAMES), rng.sample(NAMES, rng.choice([0, 0, 1, 2]))
    weights = {name: rng.choice([1, 1, 2, 0.3, 50]) for name in NAMES}
    held, prices = np.isin(NAMES, locked), np.array([*weights.values()], float)

    for minimize in "squares", "cells":
        result = on.repair_table(
            frame, rules, minimize=minimize, locked=locked, weights=weights, scales=1, threads=1
        )
        y, conflicts = result.table.to_numpy(), result.conflicts
        for row, (given, answer) in enumerate(zip(x, y, strict=True)):
            moves = np.nan_to_num(legal - given)
            costs = (moves**2 if minimize == "squares" else moves != 0) @ prices
            costs[moves[:, held].any(axis=1)] = np.inf
            if (least := costs.min(initial=np.inf)) == np.inf:
                assert result.status[row] == "infeasible"
                assert np.array_equal(given, answer, equal_nan=True)
                blamed = conflicts.rule[(conflicts.row == row) | conflicts.row.isna()].tolist()
                if blamed and not any(rule.startswith("integer") for rule in blamed):
                    left = GRID[obeyed[:, [lines.index(rule) for rule in blamed]].all(axis=1)]
                    assert np.nan_to_num(left - given)[:, held].any(axis=1).all()
                assert blamed
                continue
            assert result.status[row] == "optimal" and np.isclose(result.cost[row], least)
            same = ~np.nan_to_num(legal - answer).any(axis=1)
            assert np.isclose(costs[same].min(), least)
            # A cell is filled only if the others leave it one value.
            filled = np.isnan(given) & ~np.isnan(answer)
            fitting = legal[~np.nan_to_num(legal - answer)[:, ~filled].any(axis=1)]
            assert (fitting[:, filled] == answer[filled]).all()
    broken = on.check_table(frame, rules)
    complete = ~np.isnan(x).any(axis=1)
    assert (np.isin(range(len(x)), broken.row) != obeys(frame, rules).all(axis=1))[complete].all()
    return "possible" if len(legal) else "contradictory"


MIXED = {
    "n": [3, -40, 7],
    "x": [0.5, 1e9, None],
    "y.z": np.float32([2.5, 0, -1]),
    "staff costs": ["1", "2.5", ""],
    "ok": [True, False, True],
    "score": [0.2, 0.9, 1],
    "kind": ["a", None, "b"],
    "other": ["b", "b", "c"],
    "day": pd.to_datetime(["2024-01-30", "2024-02-02", None]),
    "end": ["31/01/2024", "01/01/2024", "02/03/2024"],
    "none": [None] * 3,
}
SOUND = [
    "boolean score",
    "sum: n == x + 2 * y.z - `staff costs` / 4  # why",
    "0 < y.z <= 1e3",
    "x / y.z >= 0.5",
    'if kind in ("a", "c") and not ok then n != 3 else (score or x > 1)',
    'end >= day + 1 or day < "2024-01-31"',
    "ok == (kind != other)",
    "n not in [1, 2] or none >= -(x - 1)",
]
_WORD = r'"[^"]*"|`[^`]*`|[\w.]+|[<>=!]=|\S'
WORDS = re.findall(_WORD, " ".join(SOUND))
WORDS += [*"\"'`:;&%^{}\\\0\n\té≤", "1e15", "1e-99", "0", "true", "is", "lambda", "integer", '""']


def check_language(seed):
    """Damaged rules are refused with an InputError, or else each repaired row obeys them."""
    rng, lines = random.Random(seed), list(SOUND)
    for _ in range(rng.choice([1, 1, 2, 3])):
        words = re.findall(_WORD, lines[line := rng.randrange(len(lines))])
        here, there = rng.randrange(len(words) + 1), rng.randrange(len(words) + 1)
        like = [w for w in WORDS if w[0].isalnum() == "".join(words[here : here + 1])[:1].isalnum()]
        new = [rng.choice(like)], [rng.choice(like)], [], words[there:here] * rng.choice([2, 99])
        words[here : here + 1] = rng.choice(new)
        lines[line] = " ".join(words)
    frame, minimize = pd.DataFrame(MIXED), rng.choice(["squares", "cells"])
    try:
        result = on.repair_table(frame, lines, minimize=minimize, effort=0.1, threads=1)
    except on.InputError:
        return "refused"
    assert str(result) and len(result.changes) >= np.count_nonzero(result.cost)
    if result.table.select_dtypes("number").abs().max().max() > 1e15:
        return "beyond the limit"
    assert not result.feasible[on.check_table(result.table, lines).row].any()
    return "repaired" if result.feasible.all() else "not repaired"
