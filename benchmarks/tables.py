"""Reading CSV files: plain numbers, and a calendar with a running number, labels and gaps."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case
from verify.analysis import read_table

WITHIN_THREE_TIMES = 1 / 3


def write_numbers(path, rows, features):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(rows, features + 1)) + rng.normal(size=features + 1)) * np.exp(
        rng.normal(size=features + 1)
    )
    names = ",".join([*(f"x{j}" for j in range(features)), "y"])
    np.savetxt(path, table, fmt="%.8g", delimiter=",", header=names, comments="")


def write_calendar(path, rows):
    import pandas

    rng, hours = np.random.default_rng(0), pandas.date_range("2015-01-01", periods=rows, freq="h")
    frame = pandas.DataFrame({"No": np.arange(1, rows + 1), "year": hours.year, "day": hours.day, "hour": hours.hour})
    frame["wind"] = rng.choice(["NE", "NW", "SE", "calm"], rows)
    for name in "abcdefy":
        frame[name] = np.where(rng.random(rows) < 0.002, np.nan, rng.normal(5, 10, rows).round(1))
    frame.to_csv(path, index=False)


def read_with_pandas(path):
    import pandas

    return pandas.read_csv(path)


def same_numbers(table, frame):
    ours = np.column_stack([column.values for column in table.columns if column.values is not None])
    return np.allclose(ours, frame.select_dtypes("number"), rtol=1e-14, atol=0, equal_nan=True)


def cases():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        sides = partial(read_table, path), {"pandas": partial(read_with_pandas, path)}, same_numbers
        write_numbers(path, 100_000, 50)
        yield Case("Reading a CSV file of 100,000×50", *sides, speed_up=WITHIN_THREE_TIMES)
        write_calendar(path, 40_000)
        yield Case("Reading a CSV file of 40,000×12, with labels and gaps", *sides)
