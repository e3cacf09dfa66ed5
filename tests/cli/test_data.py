import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main
from ontonet.cli.data import Wanted, read_data
from ontonet.io.tables import Options

X, Y = [[1.5, 1200], [2, 950], [0.25, 3]], ["café", "NA", "café"]
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(label=Y)
BODY = "1.5,1200,café\n2,950,NA\n.25,3,café\n"
CLEAN = "a,b,label\n" + BODY


def read(data, options=None, **wanted):
    data = data.encode() if isinstance(data, str) else data
    return read_data(data, "d", Wanted(**{"labelled": True} | wanted), options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        BODY,
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "|").replace(".", ","),
        CLEAN.replace("\n", ",\n") + ",,,\n",
        f"```csv\n{CLEAN}```\n",
        f"sep=,\n{CLEAN}",
        f"Exported,2024-01-31\nBy,the lab\n\n{CLEAN}",
        f"Sizes,,Kind\n{CLEAN}",
        f"Our rows\n\n{BODY}",
        'a,b,label\n1.5,"1,200.0",café\n2,950,NA\n.25,3,café',
        "a;b;label\n1,5;1\xa0200;café\n2;950;NA\n0,25;3;cafe\u0301",
        "| a | b | label |\n|---|--:|---|\n| 1.5 | 1200 | café |\n|2|950|NA|\n|.25|3|café|",
        CLEAN.replace("a,b,label", "x,y,category"),
        CLEAN.replace("a,b,label", "400,410,Class"),
        FRAME.to_csv(),
        FRAME.reset_index().to_csv(),
        FRAME.set_axis([7, 9, 8]).rename_axis("sample").to_parquet(),
        FRAME.assign(i=[1, 5, 2], j="k").set_index(["i", "j"]).to_parquet(),
        workbook(one=[["Our rows"], [], [None, *FRAME], *([None, *row] for row in FRAME.values)]),
    ],
    ids=lambda data: repr(data[:24]),
)
def test_the_same_rows_however_they_are_saved(data):
    found = read(data)
    assert (found.x.tolist(), found.y.ravel().tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("text", "message", "settled", "x"),
    [
        ("400,410,variety\n.1,.2,a\n.3,.2,b", "--header", {"labels": ["variety"]}, [0.1, 0.2]),
        ("4.5,5.5,c\n1.5,2.5,a\n2.5,3.5,a", "--no-header", Options(header=False), [4.5, 5.5]),
        ("2020,2021,area\n2500,3100,a", "--header", {"labels": ["area"]}, [2500, 3100]),
        ("0,1,2\n5,3,1\n4,3,0", "--no-header", Options(header=False), [0, 1]),
        ("a,class,target\n1,2,x", "--label", {"labels": ["target"]}, [1, 2]),
        ("x,y,cluster\n1,2,3\n1,3,3", "--label", {"labels": ["cluster"]}, [1, 2]),
        ("a,y\n1,2.31\n2,3.5", "measurements", {"labels": ["y"]}, [1]),
        ("a;label\n1.200;x\n950;y", "--decimal comma if", Options(decimal=","), [1200]),
        ("a\tlabel\n1.200\tx\n950\ty", "--decimal point", Options(decimal="."), [1.2]),
        ("a;b;label\n1,200;0.5;x", "--decimal point if", Options(decimal="."), [1200, 0.5]),
        ("".join(f"{k},7,x\n" for k in range(12)), "--ignore", {"ignored": ["column 1"]}, [7]),
        (workbook(p=[["y"]], q=[["a", "y"], [3, 4]]), "--sheet", Options(sheet="Q"), [3]),
    ],
    ids=lambda value: repr(value)[:24],
)  # fmt: skip
def test_a_refusal_names_the_option_that_settles_it(text, message, settled, x):
    with pytest.raises(on.InputError, match=message):
        read(text)
    found = read(text, **settled) if isinstance(settled, dict) else read(text, settled)
    assert found.x[0].tolist() == x


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a;b;label\n1,5;2.5;x", "line 2.*decimal commas"),
        ("a,label\n2023_01,x", "line 2.*not a finite number"),
        ("a,label\nkg,\n1,x", "line 2"),
        ("label,a\nx,1\ny,2\nTotal,3", "sum of the others"),
        ('a,label\n1,x\n2,"y\n3,x\n', "line 3.*quotes"),
        ("a,label\n1,5,x\n2,5,y\n", "line 2: 3 cells"),
        (b"\x1f\x8b\x08", "unpack"),
        (workbook(one=[["a", "label"], [1, "two\nlines"], ["#DIV/0!", "x"]]), "line 3.*#DIV/0!"),
        (b"\xd0\xcf\x11\xe0 and no more", "workbook cannot be read"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_bad_rows(data, message):
    with pytest.raises(on.InputError, match=message):
        read(data)


def test_a_stray_cell_far_down_a_sheet():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(saved := io.BytesIO())
    with pytest.raises(on.InputError, match="XFD1048576, past the limit"):
        read(saved.getvalue())


def test_texts_with_and_without_a_header():
    for text in 'Text\n"hello, you"\n# one\n', "hello there\n# one\n":
        found = read(text, labelled=False, text=True, features=["text"])
        assert found.x.ravel().tolist() == [text.splitlines()[-2].strip('"'), "# one"]


def test_the_summary():
    summary = read("My rows\nid,a,b,note,label\n1,2,3,x,Cat\n2,3,4,y,cat", ignored=["note"]).summary
    assert summary.splitlines() == [
        "d: 2 rows, 1 title row(s) skipped, header on line 2",
        "  label: 'label'",
        "  2 feature column(s): 'a', 'b'",
        "  id: 'id'",
        "  left out: 'note'",
        "Warning: 'Cat' and 'cat' are two classes",
    ]


def test_answers_stay_in_step_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, data=None):
        return CliRunner().invoke(main, line.split(), input=data, catch_exceptions=False)

    done = run("learn - -o m --set steps=200", "a,b,label\n1,1,x\n2,2,y\n")
    assert "label: 'label'" in done.stderr
    assert run("predict m", "a,b\n,\n1,1\n\n2,2\n,\n\n").stdout.split() == [
        *("label", '""', "x", '""', "y")
    ]
    assert run("predict m", ",\n1,1\n").stdout.split() == ["label", '""', "x"]
    frame = pd.DataFrame({"id": [7, 8, 9], "a": [1, np.nan, 2], "b": [1, np.nan, 2]})
    for data in frame.to_csv(index=False), frame.to_parquet():
        assert run("predict m", data).stdout.split() == ["id,label", "7,x", "8,", "9,y"]
    done = run("predict m", "a,b\n1,\n")
    assert done.stdout.split() == ["label", "x"] and "1 missing value" in done.stderr

    (tmp_path / "d.csv").write_text(CLEAN)
    for line in "learn d.csv -o d.csv", "extend m d.csv -o d.csv", "predict m d.csv -o m":
        assert "is also the" in run(line).stderr
    assert (tmp_path / "d.csv").read_text() == CLEAN


def test_rows_with_nothing_but_an_index_are_no_rows():
    with pytest.raises(on.InputError, match="no rows"):
        read_data(b",f0,f1,label\n0,\n", "rows.csv", Wanted(labelled=True))
