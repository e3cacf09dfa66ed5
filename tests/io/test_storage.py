"""Replacing a file loses nothing, shows nothing and leaves nothing behind."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ontonet.io.storage import replacing, write_bytes


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_text("earlier")
    return tmp_path / "file"


@pytest.mark.parametrize("name", ["file", "link"])
def test_a_read_only_file_is_kept(path, name):
    path.chmod(0o444)
    path.with_name("link").symlink_to(path)
    with pytest.raises(PermissionError, match=f"read-only.*{name}"):
        write_bytes(path.with_name(name), b"later")
    assert path.read_text() == "earlier"


def test_a_failed_stream_leaves_the_earlier_file(path):
    with pytest.raises(FileNotFoundError, match="another"), replacing(path) as file:
        file.write(b"later")
        path.with_name("another").read_text()
    assert path.read_text() == "earlier" and os.listdir(path.parent) == ["file"]


def test_the_next_save_removes_the_drafts_of_killed_ones(path):
    program = """import os, sys; from ontonet.io.storage import replacing
with replacing(sys.argv[1]), replacing(sys.argv[1]): os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", program, path])
    assert path.read_text() == "earlier" and len(os.listdir(path.parent)) == 3
    write_bytes(path, b"later")
    assert path.read_text() == "later" and os.listdir(path.parent) == ["file"]


def test_saves_at_once_leave_one_whole_file(path):
    versions = [bytes([k]) * 10_000 for k in range(200)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda data: write_bytes(path, data), versions))
    assert path.read_bytes() in versions and os.listdir(path.parent) == ["file"]


@pytest.mark.parametrize(("private", "mode"), [(False, 0o640), (True, 0o600)])
def test_permissions_hold_from_the_first_byte(path, private, mode):
    path.chmod(0o640)
    with replacing(path, private=private) as file:
        assert os.stat(file.name).st_mode & 0o777 == mode
    assert path.stat().st_mode & 0o777 == mode


def test_the_longest_name(tmp_path):
    write_bytes(path := tmp_path / ("語" * 85), b"text")
    assert path.read_text() == "text"


def test_the_file_behind_a_descriptor_is_added_to(path):
    with path.open("ab") as file:
        write_bytes(f"/dev/fd/{file.fileno()}", b", later")
    assert path.read_text() == "earlier, later"
