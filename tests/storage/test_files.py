"""Writing and reading files, when the system is in the way."""

import os
from pathlib import Path

import pytest
import torch

from tictacformer import InputError
from tictacformer.storage import files
from tictacformer.storage.files import Format, check_free, read_bytes, write_bytes, write_chunks
from tictacformer.storage.tensors import read_tensors, write_tensors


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


def test_a_write_waits_for_a_reader_and_otherwise_leaves_the_old_file(held):
    held += ["Access is denied"] * 3
    write_bytes(Path("file"), b"old")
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


def test_only_what_is_empty_or_given_up_is_free():
    write_bytes(Path("full/file"), b"mine")
    write_bytes(Path("empty-file"), b"")
    Path("empty").mkdir()
    check_free(Path("new/file"), Path("empty"), Path("empty-file"))
    check_free(Path("full/file"), overwrite=True)
    for paths in (["full"], ["new", "full/file"], ["new", "full/../new"], ["full/file/below"]):
        with pytest.raises(InputError):
            check_free(*map(Path, paths))
    with pytest.raises(InputError, match="a folder"):
        write_bytes(Path("empty"), b"")
    assert len(list(Path().rglob("*"))) == 4


def test_any_file_of_tensors_has_a_checksum():
    write_tensors(path := Path("state"), Format("test", 1), {"weight": torch.ones(2)}, {})
    assert read_tensors(path)["weight"].tolist() == [1, 1]
    path.write_bytes(path.read_bytes()[:-1] + b"\0")
    with pytest.raises(InputError, match="SHA-256"):
        read_tensors(path)


def test_one_byte_too_many_shows_in_the_message():
    Path("file").write_bytes(b"." * 1_000_001)
    with pytest.raises(InputError, match="holds 1,000,001 bytes, and the limit is 1,000,000"):
        read_bytes(Path("file"), 1_000_000)
    assert len(read_bytes(Path("file"), 1_000_001)) == 1_000_001
