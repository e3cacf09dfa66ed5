"""Tables of numbers, from a file's bytes to an array and labels, against pandas."""

import io
import time
from functools import partial

from common import duration, heading, quick, table, verdict

import numpy as np
import pandas as pd

from ontonet.cli.data import Wanted, read_data

CASES = {  # the columns, the decimals of their numbers, and how the file is written
    "384 columns": (384, 6, {}),
    "20 columns": (20, 4, {}),
    "3 columns": (3, 3, {}),
    "5,000 columns": (5000, 4, {}),
    "784 columns of whole numbers": (784, 0, {}),
    "20 columns, every digit": (20, 17, {}),
    "20 columns, decimal commas": (20, 4, {"sep": ";", "decimal": ",", "encoding": "cp1252"}),
    "20 columns, quoted labels, CRLF": (20, 4, {"quoting": 2, "lineterminator": "\r\n"}),
    "20 columns, a space after each comma": (20, 4, {"skipinitialspace": True}),
}


def written(size, columns, decimals, form):
    def rows(count):
        rng = np.random.default_rng(columns)
        x = (50 * rng.normal(size=(count, columns))).round(decimals)
        frame = pd.DataFrame(x if decimals else x.astype(int)).add_prefix("f")
        frame["label"] = rng.choice(["café", "dog", "sea lion"], count)
        options = {key: value for key, value in form.items() if key != "skipinitialspace"}
        frame.to_csv(saved := io.BytesIO(), index=False, **options)
        return saved.getvalue().replace(b",", b", " if "skipinitialspace" in form else b",")

    return rows(max(size * 20 // (len(rows(40)) - len(rows(20))), 2))


def ours(data):
    found = read_data(data, "rows.csv", Wanted(labelled=True))
    return found.x, found.y[:, 0]


def with_pandas(data, form):
    options = {key: form[key] for key in form.keys() - {"quoting", "lineterminator"}}
    frame = pd.read_csv(io.BytesIO(data), **options)
    labels = frame.pop("label").to_numpy()
    return frame.to_numpy(float), labels


def least_cpu_time(work):
    times = []
    for _ in range(1 if quick() else 3):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return result, min(times)


def main():
    heading("Reading a CSV of numbers with a column of labels, in CPU time")
    row = table("File", "MB", "ontonet", "pandas", "Of pandas' time", "At most 2")
    for name, (columns, decimals, form) in CASES.items():
        data = written(200_000 if quick() else 20_000_000, columns, decimals, form)
        (x, y), seconds = least_cpu_time(partial(ours, data))
        (their_x, their_y), theirs = least_cpu_time(partial(with_pandas, data, form))
        np.testing.assert_allclose(x, their_x, rtol=1e-12, atol=1e-12)
        assert (y == their_y).all()
        ratio = seconds / theirs
        size = f"{len(data) / 1e6:.3g}"
        row(name, size, duration(seconds), duration(theirs), f"{ratio:.2f}", verdict(ratio <= 2))


if __name__ == "__main__":
    main()
