"""`ontonet table`."""

import datetime as dt
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet

import ontonet as on
from ontonet.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.rules").write_text("a + b == t")


def run(words, code=0):
    done = CliRunner().invoke(main, ["table", *words.split(), "--rules", "r.rules"])
    assert done.exit_code == code, done.output or repr(done.exception)
    return done.output


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("id,a,b,t\n007,1.50,2,3.5\n008,1,2,99.0\n", "99.0", "3.0"),
        ("id,a,b,t\r\n007,01,2,3\r\n\r\n=x,1,2,99", "99", "3"),
        ('\ufeffSales\n\n"id";"a";"b";"t"\n"x;\n""y""";1,5;2;"99,5"\n', "99,5", "3,5"),
        ("id, a, b, t, note\né,  1, 2,  99 , NA\n", "99", "3"),
        ("a\tb\tt\n1\t2\t3\n4\t5\n", "5\n", "5\t9\n"),
        ("a,b,t\n1,2,NA\n1,,\n", "NA", "3"),
        ("  a   b   t\n  1   2  99\n", "99", "3"),
        ("| a | b | t |\n|---|---|---|\n| 1 | 2 | 99 |\n", "99", "3"),
        ('a,b,t\n"1,200.5",2,99.5\n', "99.5", "1202.5"),
        ("a,b,t\n", "", ""),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_only_the_changed_cell_is_rewritten(text, old, new, encoding):
    Path("in.csv").write_bytes(text.encode(encoding))
    run("repair in.csv -o out.csv --lock a --lock b")
    assert Path("out.csv").read_bytes() == text.replace(old, new).encode(encoding)


def test_a_line_of_spaces_is_no_row():
    Path("in.csv").write_text("a,b,t\n  \n1,1,3\n")
    assert run("check in.csv -q -o -", 1).splitlines()[1].startswith("0,")


def test_a_sheet_keeps_its_decimal_commas():
    pd.DataFrame({"a": ["1,5"], "b": ["2,25"], "t": ["9,5"]}).to_excel("in.xlsx", index=False)
    run("repair in.xlsx -o out.xlsx --lock a --lock b")
    assert pd.read_excel("out.xlsx", engine="calamine").t[0] == "3,75"


def test_words_and_dates_keep_their_spelling():
    Path("r.rules").write_text('if paid then to >= from + 2\nif code == "007" then not paid')
    Path("in.csv").write_text(
        "code,paid,from,to\n007,Yes,30/01/2024,\n8,Yes,30/01/2024,31/01/2024\n"
    )
    run("repair in.csv -o out.csv --lock code --lock from --weight paid=9 --changes c.csv")
    rows = ["007,No,30/01/2024,", "8,Yes,30/01/2024,01/02/2024"]
    assert Path("out.csv").read_text().splitlines()[1:] == rows
    changes = ["row,column,before,after", "0,paid,Yes,No", "1,to,31/01/2024,01/02/2024"]
    assert Path("c.csv").read_text().splitlines() == changes


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_chunks_change_no_answer(suffix, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": np.arange(600.0) ** 2, "b": rng.integers(99, size=600), "t": 5.5})
    frame["kind"] = np.sort(rng.choice([*"xyz"], 600))
    Path("r.rules").write_text('a + b == t\nif b > 50 then kind != "x"')
    getattr(frame, f"to_{suffix}")(f"in.{suffix}", index=False)
    monkeypatch.setattr("ontonet.tables.survey.SAMPLED_ROWS", 100)
    monkeypatch.setattr("ontonet.tables.survey.FEWEST_SAMPLED", 100)
    whole = run(f"repair in.{suffix} -o whole.{suffix} --changes whole.txt")
    monkeypatch.setattr("ontonet.io.tables.BLOCK", 700)
    monkeypatch.setattr("ontonet.tables.sources.PARQUET_CELLS", 150)
    assert run(f"repair in.{suffix} -o parts.{suffix} --changes parts.txt") == whole
    assert Path("whole.txt").read_text() == Path("parts.txt").read_text()
    read = getattr(pd, f"read_{suffix}")
    assert read(f"parts.{suffix}").equals(on.repair_table(frame, Path("r.rules")).table)


def test_parquet_keeps_its_schema():
    table = pa.table({"a": pa.array([1, 2], pa.int16()), "b": [1, 1], "t": [2, 9], "l": [[1], []]})
    parquet.write_table(table := table.replace_schema_metadata({"k": "v"}), "in.parquet")
    run("repair in.parquet -o out.parquet --lock t --lock b")
    found = parquet.read_table("out.parquet")
    assert found.schema.equals(parquet.read_schema("in.parquet"), check_metadata=True)
    assert found.to_pydict() == table.to_pydict() | {"a": [1, 8]}


def test_a_workbook_keeps_its_sheets_styles_and_texts():
    openpyxl = pytest.importorskip("openpyxl")
    book, day = openpyxl.Workbook(), dt.datetime(2024, 1, 30)
    rows = [["Sales"], [], ["id", "a", "b", "t", "on", "twice"], ["007", 1, 2, 9, day, "=2*B4"]]
    for row in [*rows, ["=1+1", 1, 2, 3, day]]:
        book.active.append(row)
    book.active["A5"].data_type, book.active["D4"].number_format = "s", "0.00"
    book.create_sheet("Notes").append(["kept"])
    book.save("in.xlsx")
    assert "--sheet" in run("repair in.xlsx -o out.xlsx", 2)
    run("repair in.xlsx -o out.xlsx --sheet Sheet --lock a --lock b")
    found = openpyxl.load_workbook("out.xlsx")
    assert list(found.active.values)[3] == ("007", 1, 2, 3, day, "=2*B4")
    assert found.active["A5"].data_type == "s" and found.active["D4"].number_format == "0.00"
    assert found["Notes"]["A1"].value == "kept"
    run("repair in.xlsx -o out.csv --sheet Sheet")
    assert Path("out.csv").read_text().splitlines()[2].startswith("'=1+1,1,2,3,2024-01-30")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_text_converts_and_comes_back(suffix):
    pytest.importorskip("openpyxl")
    Path("in.csv").write_text("id,a,b,t,x\n007,1,2.5,9.5,-4\n=1+1,1,2.5,3.5,1.50\n")
    run(f"repair in.csv -o out.{suffix} --lock a --lock b")
    run(f"repair out.{suffix} -o back.csv")
    rows = ["id,a,b,t,x", "007,1,2.5,3.5,-4", "'=1+1,1,2.5,3.5,1.50"]
    assert Path("back.csv").read_text().splitlines() == rows


def test_checks_and_failures_exit_with_1():
    Path("in.csv").write_text("a,b,t\n1,2,3\n\n1,2,5\n")
    assert "1  a + b == t" in run("check in.csv -o found.csv", 1)
    assert Path("found.csv").read_text().splitlines() == ["row,rule,amount", "1,a + b == t,2.0"]
    run("repair in.csv -o out.csv --lock a --lock b --lock t --conflicts c.csv", 1)
    assert Path("out.csv").read_text() == Path("in.csv").read_text()
    assert Path("c.csv").read_text().splitlines()[1:] == ["1,infeasible,a + b == t"]
    run("repair in.csv -o out.csv")
    run("check out.csv")


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("a,b,t\n1,2,3\n1,x,3\n", "-o out.csv", "line 3: the column 'b' is 'x'"),
        ("a,b,tt\n1,2,3\n", "-o out.csv", "r.rules, line 1: unknown column 't'; did you mean 'tt'"),
        ("", "-o out.csv", "no columns"),
        ("PAR1 and no more", "-o out.csv", "not a Parquet table"),
        ("a,b,t\n1,2,4\n", "-o in.csv", "also the input"),
        ("a,b,t\n1,2,4\n", "-o out.csv --changes out.csv", "also the output"),
        ("a,b,t\n1,2,4\n", "-o out.ods", "cannot write .ods"),
        ("a,b,t\n1,2,4\n", "-o out.csv --weight a", "COLUMN=NUMBER"),
    ],
)
def test_bad_input_loses_nothing(text, words, message):
    Path("in.csv").write_text(text), Path("out.csv").write_text("earlier")
    assert message in run(f"repair in.csv {words}", 2)
    assert Path("out.csv").read_text() == "earlier" and Path("in.csv").read_text() == text


def test_a_pipe():
    words = "-m ontonet table repair - -o - --rules r.rules -q"
    command = [sys.executable, *words.split()]
    done = subprocess.run(command, input=b"a,b,t\n1,2,\n", capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"a,b,t\n1,2,3\n", b"")


def test_a_workbook_keeps_all_that_no_change_reaches():
    openpyxl, calamine = map(pytest.importorskip, ["openpyxl", "python_calamine"])
    book = openpyxl.Workbook()
    for row in [["a", "b", "t", "twice", "so far"], [1, 2, 3], [1, 2, 9], [1, 2, None]]:
        book.active.append(row)
    book.active["C2"], book.active["C3"].number_format = "=A2+B2", "0.00"
    for line in 2, 3, 4:
        book.active[f"D{line}"], book.active[f"E{line}"] = f"=2*C{line}", f"=SUM(D$2:D{line})"
    book.create_sheet("It's").append(["=Sheet!C2", "=SUM(Sheet!E:E)", "=B1", '=INDIRECT("A1")'])
    book.save("made.xlsx")
    # As a spreadsheet saves it: with values, a formula that was filled down, and further parts.
    with zipfile.ZipFile("made.xlsx") as made, zipfile.ZipFile("in.xlsx", "w") as saved:
        for name in made.namelist():
            text = re.sub(r"<v ?/>|<v></v>", "<v>3</v>", made.read(name).decode())
            text = text.replace("<f>2*C2", '<f t="shared" si="0" ref="D2:D4">2*C2')
            saved.writestr(name, re.sub(r"<f>2\*C[34]</f>", '<f t="shared" si="0"/>', text))
        saved.writestr("xl/drawings/drawing1.xml", "<a shape that no library knows/>")
    run("repair in.xlsx -o out.xlsx --sheet Sheet --lock a --lock b")
    with zipfile.ZipFile("in.xlsx") as before, zipfile.ZipFile("out.xlsx") as after:
        assert before.namelist() == after.namelist()
        for name in "xl/drawings/drawing1.xml", "xl/styles.xml":
            assert before.read(name) == after.read(name)
    sheet = calamine.CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index
    first, second = (sheet(k, load_merged_cells=False).to_python() for k in range(2))
    assert first[1:] == [[1, 2, 3, 3, 3], [1, 2, 3, "", ""], [1, 2, 3, "", ""]]
    assert second[0][0] == 3 and not any(second[0][1:])
    found = openpyxl.load_workbook("out.xlsx").active
    assert [found["C2"].value, found["D4"].value] == ["=A2+B2", "=2*C4"]
    assert found["C4"].number_format == "0.00"

    Path("r.rules").write_text("twice >= 4 or t > 3")  # now the first of the filled cells changes
    run("repair in.xlsx -o out.xlsx --sheet Sheet --lock t")
    column = [cell.value for cell in openpyxl.load_workbook("out.xlsx").active["D"]]
    assert column == ["twice", 4, "=2*C3", "=2*C4"]
    assert ".xlsx" in run("repair in.xlsx -o out.xlsm --sheet Sheet", 2)


def test_days_in_a_zone_keep_their_spelling():
    Path("r.rules").write_text("end >= begin + 1")
    rows = ["begin,end", "2024-03-31 00:00:00+01:00,2024-04-01 00:00:00+02:00"]
    Path("in.csv").write_text("\n".join([*rows, "2024-06-02 00:00:00+02:00," * 2])[:-1])
    run("repair in.csv -o out.csv --lock begin")
    mended = "2024-06-02 00:00:00+02:00,2024-06-03 00:00:00+02:00"
    assert Path("out.csv").read_text().splitlines() == [*rows, mended]
