import csv
import io
import random
import tracemalloc

import numpy as np
import pytest

import ontonet as on
from ontonet.io import tables
from ontonet.io.tables import Block, Kind, Options, Table

WORDS = ["007", "NA", " thé ", "a,b;c", 'say "hi"', "two\nlines", "", "# x", "5%"]


def table(data, header=True):
    return Table(io.BytesIO(data), "t", Kind(comments=False), Options(header))


def random_table(seed):
    rng = random.Random(seed)
    separator, mark = rng.choice([",.", ";,", "\t.", "\t,", "|."])
    words = rng.sample(WORDS, 3)
    numbers = [[rng.choice([rng.gauss(0, 9), 12, np.nan]) for _ in "ab"] for _ in range(60)]
    rows = [
        [*(str(v).replace(".", mark).replace("nan", "") for v in row), rng.choice(words)]
        for row in numbers
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n", "\r"]))
    writer.writerows([["Größen"], [], ["a", "b", "word"], *rows])
    return text.getvalue().encode(rng.choice(["utf-8-sig", "utf-16", "cp1252"])), numbers, rows


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("block", "bulk"), [(1, 10**9), (300, 0), (10**6, 0)])
def test_any_block_size_and_either_parser_give_what_was_written(monkeypatch, seed, block, bulk):
    monkeypatch.setattr(tables, "BLOCK", block)
    monkeypatch.setattr(tables, "_BULK", bulk)
    data, numbers, rows = random_table(seed)
    found = table(data)
    parts = [part.read([0, 1], [2]) for part in found.blocks()]
    np.testing.assert_array_equal(np.concatenate([x for x, _ in parts]), numbers)
    assert [word for _, words in parts for (word,) in words] == [row[2].strip() for row in rows]

    records = [record for part in found.blocks() for record in part.records()]
    assert [record.cells for record in records] == rows and records[0].line == 4
    whole = found.dialect.head + "".join(record.text for record in records)
    assert whole.encode(found.dialect.encoding) == data


@pytest.mark.parametrize("row", ['1.5,2,"x"\n', "1,2,x,\r\n\r\n", "1,5;2;x\n", "1.5 2 x\n"])
def test_large_plain_blocks_go_through_arrow(monkeypatch, row):
    monkeypatch.delattr(Block, "_numbers")
    (block,) = table(row.encode() * 20_000, header=False).blocks()
    x, words = block.read([0, 1], [2])
    assert np.nansum(x[:, 1]) == 40_000 and (words == "x").sum() == 20_000


@pytest.mark.parametrize("cell", ["x", "inf", "1,2", '"1'])
def test_a_fault_deep_in_a_file_has_its_line(monkeypatch, cell):
    monkeypatch.setattr(tables, "BLOCK", 150_000)
    found = table(b"a,b\n" + b"1.5,2\n" * 60_000 + f"1,{cell}\n3,4\n".encode())
    with pytest.raises(on.InputError, match="line 60002: "):
        [block.read([0, 1], []) for block in found.blocks()]


def test_an_accent_far_down_settles_the_encoding():
    found = table(b"a,b\n" + b"1,x\n" * 1_100_000 + "2,thé\n".encode("cp1252"))
    assert list(found.blocks())[-1].text.endswith("2,thé\n")


def test_memory_does_not_grow_with_the_file(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK", 50_000)
    found = table(b"a,b\n" + b"1.5,2\n" * 2_000_000)
    tracemalloc.start()
    assert sum(block.line_count for block in found.blocks()) == 2_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
