"""`compare` is fair or says why not, and writes its results to files."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support import FIXTURES

from tictacformer import ModelConfig, save, train
from tictacformer.cli.compare_files import as_markdown, figure
from tictacformer.model.transformer import Attention, untrained
from tictacformer.runs.fairness import check_fairness
from tictacformer.runs.folder import Run
from tictacformer.storage.checkpoint import locate

TINY = ModelConfig(width=4, mlp=False)


def test_each_difference_in_training_is_named():
    def differences(*names):
        return check_fairness({name: locate(name) for name in names}).differences

    assert differences("no-pos", "no-MLP") == {}
    assert differences("no-pos", "no-MLP", "4-block") == {
        "steps": "The runs differ in steps: 8,000 for no-pos, no-MLP; 2,000 for 4-block.",
        "batch": "The runs differ in batch size: 2,000 for no-pos, no-MLP; 64 for 4-block.",
        "learning_rate": "The runs differ in learning rate: 0.02 for no-pos, no-MLP; 0.00707107 "
        "for 4-block.",
        "path": "The runs differ in path: shortcut for no-pos, no-MLP; forward for 4-block.",
    }
    assert "10,400 for 2-head" in differences("2-head", "no-pos")["steps"]  # with its repair
    assert list(differences("no-pos", "imitation/no-pos")) == ["recipe"]


def test_a_model_gets_no_figure_from_code_that_it_was_not_trained_with(cli, refused, monkeypatch):
    save(untrained(TINY), "control.safetensors")
    usual = Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda *arguments: -usual(*arguments))
    save(untrained(TINY), "edited.safetensors")
    lines = cli("compare", "control", "edited", "--csv", "table.csv").splitlines()
    (said,) = (line for line in lines if "control" in line)
    assert said.startswith("Not measured: control does not give the logits")
    assert sum(line.startswith("edited ") for line in lines) == 2
    assert "control" not in Path("table.csv").read_text()
    assert "No model can be measured" in refused("compare", "control", "2-head")


def test_the_files_hold_the_range_over_the_seeds(cli, refused):
    for name, seed, batch in (("a", 0, 8), ("a", 1, 8), ("b", 0, 16)):
        folder = f"grid/seed-{seed}"
        train(TINY, folder, name=name, seed=seed, batch=batch, steps=10, progress=False)
    shutil.copy(FIXTURES / "ultimate-agent-v1.safetensors", "grid")
    files = ["--csv", "t.csv", "--markdown", "t.md", "--figure", "t.html"]
    groups = json.loads(cli("compare", "grid", "--json", *files))
    assert "t.csv exists" in refused("compare", "grid", *files)
    assert "batch" in groups[0]["runs"][0]["differences"]

    low, high = sorted(run["short"]["safe"] for run in groups[0]["runs"])
    a, b = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert (a["name"], a["seeds"], a["batch"], b["batch"]) == ("a", "2", "8", "16")
    assert float(a["safe_low"]) == low < high == float(a["safe_high"])
    markdown = Path("t.md").read_text()
    assert f"({100 * low:.2f} to {high:.2%})" in markdown
    assert "differ in batch size" in markdown and "differ in batch" in Path("t.html").read_text()

    groups[0]["name"] = "<b>a|"
    assert r"| \<b\>a\| |" in as_markdown(groups, [])
    band, mean, _, _, point, *_ = figure(groups, []).data
    seeds = [Run(Path(f"grid/seed-{seed}"), "a").history().column("safe") for seed in (0, 1)]
    highest, lowest = list(map(max, *seeds)), list(map(min, *seeds))
    assert list(band.y) == highest + lowest[::-1]
    assert (mean.name, mean.y[-1]) == ("&lt;b&gt;a|", (highest[-1] + lowest[-1]) / 2)
    assert point.x[0] + point.error_x.array[0] == pytest.approx(high)
