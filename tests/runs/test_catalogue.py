import os
import shutil
from functools import cache
from pathlib import Path

import pytest
import torch
from support import FIXTURES

from tictacformer import InputError, ModelConfig, load, save
from tictacformer.model.transformer import MLP, untrained
from tictacformer.runs import catalogue
from tictacformer.runs.catalogue import add_upload, read_catalogue, stored_runs
from tictacformer.storage.shipped import SHIPPED
from tictacformer.storage.snapshots import list_snapshots


def save_own(name, config=None, seed=0, steps=40):
    path = Path(f"{name}.safetensors")
    save(untrained(config or ModelConfig(), seed), path, {"steps": steps})
    return path


def test_your_models_follow_the_shipped_ones_in_natural_order():
    for width in (16, 8):
        save_own(f"runs/width-{width}", ModelConfig(width=width))
    assert read_catalogue().listed() == [*SHIPPED, "runs/width-8", "runs/width-16"]


def test_a_picker_offers_the_snapshots_of_the_chosen_model_only():
    early = untrained(ModelConfig(), 7)
    save(early, "runs/a/m.snapshots/5.safetensors")
    save_own("runs/a/m")
    found = read_catalogue()
    assert torch.equal(found.find("RUNS/a/m@5").load().embed.weight, early.embed.weight)
    for chosen in ("runs/a/m", "runs/a/m@5"):
        assert found.listed(chosen) == [*SHIPPED, "runs/a/m", "runs/a/m@5"]
    shipped = [f"2-head@{step}" for step in list_snapshots("2-head")]
    assert shipped and found.listed("2-head") == [*SHIPPED, "runs/a/m", *shipped]
    assert found.own == ["runs/a/m"]


def test_a_snapshot_that_is_cut_short_gone_or_elsewhere_is_not_offered():
    Path("runs/m.snapshots").mkdir(parents=True)
    Path("runs/m.snapshots/5.safetensors").symlink_to(save_own("outside").absolute())
    save_own("runs/m")
    cut, whole = (save_own(f"runs/m.snapshots/{step}") for step in (10, 20))
    cut.write_bytes(cut.read_bytes()[:-8])
    assert read_catalogue().listed("runs/m")[-2:] == ["runs/m", "runs/m@20"]
    whole.unlink()
    os.utime(whole.parent, ns=(0, 0))  # in case the clock has not moved
    with pytest.raises(InputError, match="There is no model"):
        read_catalogue().find("runs/m@20")


def test_a_variant_without_weights_is_left_out(monkeypatch):
    monkeypatch.setattr(catalogue, "SHIPPED", (*SHIPPED, "mine"))
    monkeypatch.setattr(catalogue, "_shipped", catalogue._shipped.__wrapped__)
    assert read_catalogue().listed() == list(SHIPPED)


def test_a_run_is_found_by_its_resume_file_when_all_else_is_damaged():
    shutil.copytree(FIXTURES / "run-v1", "runs/old")
    Path("runs/old/2-head.safetensors").write_bytes(b"cut")
    Path("runs/old/2-head.history.json").unlink()
    assert [run.checkpoint for run in stored_runs()] == [Path("runs/old/2-head.safetensors")]
    assert list(read_catalogue().refused) == ["runs/old/2-head"]


def test_an_upload_is_checked_stays_in_its_folder_and_replaces_nothing():
    first, second = (save_own(f"m{seed}", seed=seed).read_bytes() for seed in (0, 1))
    names = [add_upload("../../<b>x.safetensors", content) for content in (first, first, second)]
    assert names == ["runs/uploads/b-x", "runs/uploads/b-x", "runs/uploads/b-x-2"]
    with pytest.raises(InputError, match=r"^'notes\.txt' cannot be opened"):
        add_upload("notes.txt", b"not a checkpoint")
    assert set(read_catalogue().own) == set(names)
    assert len(list(Path("runs/uploads").iterdir())) == 2
    assert torch.equal(load(names[2]).embed.weight, load("m1").embed.weight)


def test_the_app_starts_with_your_model_if_an_edit_keeps_the_shipped_ones_from_opening(monkeypatch):
    def renamed(self, config):
        torch.nn.Module.__init__(self)
        self.layer = torch.nn.Linear(config.width, config.width)

    save_own("runs/usual")
    assert read_catalogue().default == "2-head"
    monkeypatch.setattr(MLP, "__init__", renamed)
    monkeypatch.setattr(MLP, "forward", lambda self, x, hook: self.layer(x))
    for name in ("_load", "_problem"):  # as if the app had just started
        monkeypatch.setattr(catalogue, name, cache(getattr(catalogue, name).__wrapped__))
    save_own("runs/edited")
    found = read_catalogue()
    assert (found.default, list(found.refused)) == ("runs/edited", ["runs/usual"])
