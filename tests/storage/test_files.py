"""Writing and reading files, when the system is in the way."""

import os
from pathlib import Path

import pytest

from tictacformer import InputError
from tictacformer.storage import files
from tictacformer.storage.files import read_bytes, write_bytes, write_chunks


@pytest.fixture
def held(monkeypatch):
    """As on Windows, replacing fails once for each item in this list."""
    readers, replace = [], os.replace

    def replace_unless_held(source, target):
        if readers:
            raise PermissionError(13, readers.pop())
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_held)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    return readers


def test_a_write_waits_for_a_reader_to_let_go(held):
    held += ["Access is denied"] * 3
    write_bytes(Path("file"), b"new")
    assert Path("file").read_bytes() == b"new"


def test_a_file_that_stays_held_is_left_as_it_was(held):
    Path("file").write_text("old")
    held += ["Access is denied"] * 100
    with pytest.raises(InputError, match="Cannot write file: Access is denied"):
        write_bytes(Path("file"), b"new")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("file", "old")]


@pytest.mark.skipif(os.name == "nt", reason="There it has a name, and goes with its process.")
def test_a_slow_write_has_nothing_on_disk_that_a_kill_could_leave():
    Path(".games[1].txt.0123abcd.partial").write_text("left by a kill")
    Path(".other.txt.0123abcd.partial").write_text("someone else's")

    def chunks():
        for chunk in (b"a" * 100_000, b"b"):
            yield chunk
            assert [path.name for path in Path().iterdir()] == [".other.txt.0123abcd.partial"]

    write_chunks(Path("games[1].txt"), chunks())
    assert Path("games[1].txt").read_bytes() == b"a" * 100_000 + b"b"


def test_only_a_file_is_replaced():
    Path("folder").mkdir()
    with pytest.raises(InputError, match="a folder or a device"):
        write_bytes(Path("folder"), b"")


def test_one_byte_too_many_shows_in_the_message():
    Path("file").write_bytes(b"." * 1_000_001)
    with pytest.raises(InputError, match="holds 1,000,001 bytes, and the limit is 1,000,000"):
        read_bytes(Path("file"), 1_000_000)
    assert len(read_bytes(Path("file"), 1_000_001)) == 1_000_001
