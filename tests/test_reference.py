"""The reference page is true, and the docstrings name every argument."""

import inspect
import re
import runpy
from types import SimpleNamespace

import pytest
from conftest import ROOT

import ontonet as on

writer = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "write_reference.py")))


def test_the_page_is_up_to_date():
    assert writer.PAGE.read_text() == writer.text(), "run python docs/write_reference.py"


@pytest.mark.parametrize("name", on.__all__)
def test_docstrings_name_every_argument(name):
    top = getattr(on, name)
    for key, thing in {name: top, **writer.members(top)}.items():
        text = inspect.getdoc(thing)
        assert text, key
        for argument in writer.parameters(thing) if writer.is_called(thing) else ():
            assert re.search(rf"\b{argument.name}\b", text), f"{key}: {argument.name}"
