"""What the commands share: guarded outputs, and clear failures."""

import os

import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main
from ontonet.cli.shell import require_output


@pytest.mark.parametrize("name", ["rows.csv", "./folder/../rows.csv", "soft", "hard"])
def test_an_output_is_not_an_input_under_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder")
    (tmp_path / "rows.csv").touch()
    os.symlink("rows.csv", "soft")
    os.link("rows.csv", "hard")
    require_output("new.csv", data=name, labels=None)
    with pytest.raises(on.InputError, match="is also the data file"):
        require_output(name, labels=None, data="rows.csv")
    with open("rows.csv") as file, pytest.raises(on.InputError, match="is also the data file"):
        monkeypatch.setattr("sys.stdin", file)
        require_output(name, data="-")


def test_running_out_of_memory_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(on, "scene_schema", lambda **_: bytearray(2**62))
    done = CliRunner().invoke(main, ["schema"])
    assert done.exit_code == 2 and "out of memory" in done.stderr
