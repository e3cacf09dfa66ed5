"""Tables, against exact solvers and the fields' own tools.

    python bench/tables.py [peers] [frames] [errors] [DATA ...] [--quick]

Every time is CPU time on one thread.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import DATA, duration, heading, quick, table, verdict

import numpy as np
import pandas as pd
from peers import tables as peers
from records import obeys, spoilt

import ontonet as on

SECONDS = 0.05 if quick() else 2  # for each solver and task
EXACT = {
    "DAQP": peers.daqp,
    "PIQP": peers.piqp,
    "OSQP": peers.osqp,
    "SCIP": peers.scip,
    "RC2": peers.rc2,
}
TOOLS = {"hierarchicalforecast": peers.min_trace, "PiShield": peers.pishield}
TASKS = [
    ("tourism", "squares", 3, ["DAQP", "PIQP", "OSQP", "hierarchicalforecast"]),
    ("sbs2000", "squares", 3, ["DAQP"]),
    ("sbs2000", "cells", 50, ["SCIP"]),
    ("houses", "squares", 50, ["SCIP"]),
    ("road", "squares", 50, ["RC2", "PiShield"]),
    ("margins", "squares", None, ["DAQP"]),
]
COMMAND = """
import sys
from ontonet.cli import main
main(sys.argv[1:], standalone_mode=False)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def load(name):
    folder = DATA / "tables"
    return pd.read_csv(folder / f"{name}.csv"), (folder / f"{name}.rules").read_text()


def timed(work, seconds=SECONDS / 4):
    """The result, and the least time of as many runs as fit."""
    times = []
    while sum(times) < seconds:
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return result, min(times)


def run_peer(solve, x):
    """The answers to as many of the first rows as it has time for, and the seconds for each."""
    count = 2
    while True:
        y, seconds = timed(lambda: solve(x[:count]), SECONDS / 50)  # noqa: B023
        if count == len(x) or seconds > SECONDS / 2:
            return y, seconds / count
        count = min(len(x), max(2 * count, int(count * SECONDS / seconds)))


def against_peers():
    heading("After compiling")
    row = table(
        "Data",
        "Solver",
        "Rows a second",
        "Rows compared",
        "Legal",
        "Its cost over ours",
        "Our speed over its",
    )
    notes = []
    for name, minimize, target, names in [t for t in TASKS if t[0] in sys.argv] or TASKS:
        frame, rules = load(name)
        if name == "margins":  # its real rows are legal
            frame *= np.random.default_rng(0).normal(1, 0.05, frame.shape)
        result = on.repair_table(frame, rules, minimize=minimize, threads=1)
        repairer, x = result._repairer, result._answer.before
        many = np.tile(x, max(1, (20_000 if quick() else 500_000) // x.size))
        ours = timed(lambda: repairer.repair(many, 1, 1))[1] / many.shape[1]  # noqa: B023
        legal = obeys(result.table, rules, 1e-13).all(axis=1)
        title = f"`{name}`" + " by cells" * (minimize == "cells")
        proved = f"{legal.mean():.0%}, {np.mean(result.status == 'optimal'):.0%} proved"
        row(title, "ontonet", f"{1 / ours:,.0f}", len(frame), proved, "", "")
        task, fastest = (
            peers.Task(repairer.formulas, repairer.columns, x.T.copy(), minimize),
            np.inf,
        )
        for peer in names:
            try:
                solve = (EXACT | TOOLS)[peer](task)
            except ImportError:
                row("", peer, "not installed", "", "", "", "")
                continue
            y, theirs = run_peer(solve, task.x)
            costs, own = task.costs(task.x[: len(y)], y), result.cost[: len(y)]
            answers = pd.DataFrame(y.round(5), columns=[column.name for column in task.columns])
            share = obeys(answers, rules, 1e-4).all(axis=1).mean()
            nearer = np.count_nonzero(costs < own * (1 - 1e-5) - 1e-6)
            ratio = f"{costs.sum() / own.sum():.5f}" + f", less on {nearer}" * bool(nearer)
            row(
                "",
                peer,
                f"{1 / theirs:,.0f}",
                len(y),
                f"{share:.0%}",
                ratio,
                f"{theirs / ours:,.1f}",
            )
            fastest = min(fastest, theirs) if peer in EXACT else fastest
            if peer == "DAQP" and target:
                inner = solve.own_seconds / len(y)
                row("", "DAQP's own timer", f"{1 / inner:,.0f}", "", "", "", f"{inner / ours:,.1f}")
        if target:
            notes.append(f"{title}, {target} times: {verdict(fastest / ours >= target)}")
    print(f"\nTargets over the fastest exact peer: {'; '.join(notes)}.")


def whole_frames():
    heading("Whole tables")
    row = table(
        "Rows like `houses`",
        "`pandas.read_csv`",
        "`repair_table`",
        "Ratio",
        "The command",
        "Its memory",
    )
    (frame, rules), times = load("houses"), []
    header, body = frame.to_csv(index=False).split("\n", 1)
    for count in (2000, 20_000) if quick() else (100_000, 1_000_000, 4_000_000):
        data = f"{header}\n{body * (count // len(frame))}".encode()
        large, reading = timed(lambda: pd.read_csv(io.BytesIO(data)))  # noqa: B023
        repairing = timed(lambda: on.repair_table(large, rules, threads=1))[1]  # noqa: B023
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "in.csv")).write_bytes(data)
            words = ["table", "repair", path, "--rules", DATA / "tables/houses.rules", "-q"]
            words += ["--threads", "1", "-o", path.with_stem("out")]
            began = sum(os.times()[2:4])
            peak = int(subprocess.check_output([sys.executable, "-c", COMMAND, *words]))
        command = duration(sum(os.times()[2:4]) - began)
        cells = duration(reading), duration(repairing), f"{repairing / reading:.1f}", command
        row(f"{count:,}", *cells, f"{peak / 1000:.0f} MB")
        times.append((reading, repairing))
    (_, few), (reading, many), *_ = times
    print(f"\nAt most 4 times as long as reading: {verdict(many <= 4 * reading)}.", end=" ")
    print(f"Ten times the rows take {many / few:.1f} times as long: {verdict(many <= 12 * few)}.")


def gross_errors():
    heading("Wrong cells")
    row = table("In each row of `margins`", "Restored", "Legal", "Proved fewest", "Time for a row")
    frame, rules = load("margins")
    for count in 1, 3, 10:
        true = frame[: 4 if quick() else 40 if count == 10 else None]
        began = time.process_time()
        result = on.repair_table(spoilt(true, count), rules, minimize="cells", threads=1)
        each = (time.process_time() - began) / len(true)
        restored = np.isclose(result.table, true).all(axis=1)
        shares = restored, obeys(result.table, rules, 1e-13).all(axis=1), result.status == "optimal"
        row(count, *(f"{share.mean():.1%}" for share in shares), duration(each))


if __name__ == "__main__":
    parts = {"peers": against_peers, "frames": whole_frames, "errors": gross_errors}
    for part in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[part]()
