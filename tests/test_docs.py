"""Every example, and every block of code in the docs, runs."""

import re
import runpy
import shlex
import shutil

import pytest
from click.testing import CliRunner
from conftest import ROOT

import ontonet as on
from ontonet.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def skip_without_frameworks(text):
    for name in re.findall(r"^import (torch|jax)$", text, re.M):
        pytest.importorskip(name)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_an_example(path, capsys):
    skip_without_frameworks(path.read_text())
    runpy.run_path(str(path), run_name="__main__")  # each asserts its own result
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_page(page):
    text, names = page.read_text(), {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            skip_without_frameworks(code)
            exec(compile(code, str(page), "exec"), names)
        elif language == "json":
            with open("block.json", "w") as file:
                file.write(code)
            assert on.repair(on.read_scenes("block.json")[0]).feasible
        elif language == "sh":
            for command in re.findall(r"(?:^|&& )ontonet (.*)", code, re.M):
                done = CliRunner().invoke(main, shlex.split(command, comments=True))
                assert done.exit_code == 0, done.output
    for link in re.findall(r"\]\(([^)#:]+)[^):]*\)", text):
        assert (page.parent / link).exists()
