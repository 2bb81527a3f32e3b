"""`compare` is fair or says why not, and writes its results to files."""

import csv
import json
import shutil
from pathlib import Path

from support import FIXTURES

from tictacformer import ModelConfig, save, train
from tictacformer.model.transformer import Attention, untrained
from tictacformer.runs.folder import Run

TINY = ModelConfig(width=4, mlp=False)
FILES = ["--csv", "t.csv", "--markdown", "t.md", "--figure", "t.html"]


def csv_rows():
    return list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))


def test_a_model_gets_no_figure_from_code_that_it_was_not_trained_with(cli, refused, monkeypatch):
    save(untrained(TINY), "control.safetensors")
    usual = Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda *arguments: -usual(*arguments))
    save(untrained(TINY), "edited.safetensors")
    assert "Not measured: control" in cli("compare", "control", "edited", "--csv", "t.csv")
    assert [row["name"] for row in csv_rows()] == ["edited"]
    assert "No model can be measured" in refused("compare", "control", "2-head")


def test_the_files_hold_the_range_over_the_seeds(cli, refused):
    for name, seed, batch in (("a", 0, 8), ("a", 1, 8), ("b", 0, 16)):
        folder = f"grid/seed-{seed}"
        train(TINY, folder, name=name, seed=seed, batch=batch, steps=10, progress=False)
    for other in ("ultimate-agent", "character-model"):
        shutil.copy(FIXTURES / f"{other}-v1.safetensors", "grid")
    groups = json.loads(cli("compare", "grid", "--json", *FILES))
    assert "t.csv exists" in refused("compare", "grid", *FILES)
    assert "batch" in groups[0]["runs"][0]["differences"]

    low, high = sorted(run["short"]["safe"] for run in groups[0]["runs"])
    a, b = csv_rows()
    assert (a["name"], a["seeds"], a["batch"], b["batch"]) == ("a", "2", "8", "16")
    assert float(a["safe_low"]) == low < high == float(a["safe_high"])
    assert f"({100 * low:.2f} to {high:.2%})" in Path("t.md").read_text()
    assert all("batch size" in Path(file).read_text("utf-8") for file in ("t.md", "t.html"))


def test_a_user_s_text_stays_text(cli):
    save(untrained(TINY), "=1+é.safetensors", {"data": "@x"})
    save(untrained(TINY), "[b].safetensors", {"data": "<img src=x>"})
    cli("compare", "=1+é", "[b]", *FILES)
    assert Path("t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert (csv_rows()[0]["name"], csv_rows()[0]["data"]) == ("'=1+é", "'@x")
    markdown = Path("t.md").read_text("utf-8")
    assert r"| \[b\] |" in markdown and r"\<img src=x\>" in markdown
    assert "<p>The runs differ in data: @x for =1+é; &lt;img" in Path("t.html").read_text("utf-8")


def test_runs_on_text_show_the_validation_loss_of_their_kept_weights(cli):
    for name, text in (("a", "to be or not "), ("b", "abcdefg ")):
        Path(f"{name}.txt").write_text(text * 100)
        train(TINY, "texts", name=name, text=f"{name}.txt", steps=10, progress=False)
    runs = json.loads(cli("compare", "texts", "--json", *FILES))
    for name, run, row in zip("ab", runs, csv_rows(), strict=True):
        least = min(Run(Path("texts"), name).history().column("validation_loss"))
        assert run["validation_loss"] == float(row["validation_loss"]) == least
    assert "differ in data" in cli("compare", "texts/a", "texts/b")
