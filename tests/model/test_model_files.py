"""An edited copy of transformer.py stands beside the original, and runs only when it is named."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
from support import FIXTURES, MID_GAME, ROOT

from tictacformer import (
    InputError,
    ModelConfig,
    TrainConfig,
    Transformer,
    load,
    predict,
    prove,
    save,
    train,
)
from tictacformer.cli.train import _closing_line
from tictacformer.interpret import export_gpt2, trace
from tictacformer.runs.catalogue import add_upload, read_catalogue
from tictacformer.runs.fairness import check_fairness
from tictacformer.runs.folder import Run
from tictacformer.runs.workers import on_all_cores
from tictacformer.storage.checkpoint import load_checked, read_info
from tictacformer.storage.model_files import import_model_file, new_model, using_model_files

SMALL = ModelConfig(width=8, heads=2)
MINE, SAVED = Path("mine.py"), Path("runs/mine.safetensors")
DOC = (ROOT / "docs" / "experiments.md").read_text("utf-8")
USUAL, EDITED = re.findall(r"^ +[-+] {8}(.*)", DOC, re.MULTILINE)


@pytest.fixture
def mine():
    """A saved model from an edited copy, which leaves a file behind whenever it is run."""
    source = (ROOT / "model" / "transformer.py").read_text("utf-8")
    MINE.write_text(source.replace(USUAL, EDITED) + 'open("ran", "w").close()\n', "utf-8")
    model = new_model(SMALL, file=import_model_file(MINE))
    save(model, SAVED)
    Path("ran").unlink()
    return model


def test_each_checkpoint_gets_the_code_that_it_was_trained_with(mine):
    again, shipped = (load(name, model_file=MINE) for name in (SAVED, "2-head"))
    assert isinstance(again, Transformer) and type(shipped) is Transformer
    assert (predict(again, MID_GAME).logits == predict(mine, MID_GAME).logits).all()
    assert trace(again, MID_GAME).attention().sum() != pytest.approx(1, abs=0.1)
    assert trace(shipped, MID_GAME).attention().sum() == pytest.approx(1)


@pytest.mark.usefixtures("one_core")
def test_the_documented_commands_give_equal_runs_in_worker_processes(mine, cli):
    edit, control = re.findall(r"python train.py (.*) --seed 0 1 2 --out runs/trial", DOC)
    for options in (edit, control):
        printed = cli("train", *options.split(), "--width", 4, "--steps", 2, "--out", "trial")
        assert "certified" in printed and "--model-file" not in printed
    assert Path("trial/sigmoid.model.py").read_text("utf-8") == MINE.read_text("utf-8")
    assert not list(Path("trial").glob("*/*.py"))
    paths = {name: Path(f"trial/{name}.safetensors") for name in ("sigmoid", "control")}
    with using_model_files([MINE]):
        fairness = check_fairness(paths)
        tasks = [partial(predict, path, MID_GAME) for path in paths.values()]
        for task, found in zip(tasks, on_all_cores(tasks, "asking", workers=2), strict=True):
            assert found.logits == pytest.approx(task().logits)
    assert (fairness.withheld, fairness.differences) == ({}, {})
    assert [read_info(path).model_file is None for path in paths.values()] == [False, True]


def test_a_run_resumes_only_with_its_own_code(mine):
    brief = partial(train, TrainConfig(width=4, steps=2, batch=8), progress=False, resume=True)
    brief(model_file=MINE)
    with pytest.raises(InputError, match=r"kept in runs.2-head\.model\.py"):
        brief()
    brief(model_file="runs/2-head.model.py")
    settings = Run(Path("runs"), "2-head").settings()
    with pytest.raises(InputError, match="--model-file"):
        TrainConfig.from_settings(settings)
    with using_model_files([MINE]):  # as the app does
        assert f"--model-file={MINE.absolute()}" in TrainConfig.from_settings(settings).arguments()


def test_a_text_model_trains_and_completes_with_it(mine, cli, refused):
    Path("book.txt").write_text("to be, or not to be. " * 40)
    cli("train", "--text", "book.txt", "--model-file", MINE, "--width", 4, "--steps", 1)
    complete = ("complete", "to be", "--model", "runs/book.safetensors", "--tokens", 2)
    assert "--model-file mine.py" in refused(*complete)
    assert cli(*complete, "--model-file", MINE).startswith("to be")


@pytest.mark.parametrize("options", [(), ("--text", "book.txt")])
def test_a_run_whose_code_is_gone_by_its_end_still_reports_its_figures(mine, cli, options):
    Path("book.txt").write_text("to be, or not to be. " * 40)
    cli("train", *options, "--model-file", MINE, "--name", "it", "--width", 4, "--steps", 1)
    said = _closing_line(Path("runs/it.safetensors"))
    assert re.search(r"(safe rate|validation loss) \d", said) and "--model-file mine.py" in said


def test_what_relies_on_the_stock_arithmetic_refuses_it(mine):
    with pytest.raises(InputError, match=r"Transformer from mine\.py"):
        prove(mine)
    with pytest.raises(InputError, match="logits differ"):
        export_gpt2(mine, "gpt2")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate runs/mine",
        "compare 2-head runs/mine",
        "predict X5 --model runs/mine",
        "play --opponent model --model runs/mine",
        "prove runs/mine",
        "export runs/mine --out gpt2",
        "page --out page.html runs/mine",
    ],
)
def test_without_the_option_no_code_runs_and_the_file_is_named(mine, cli, refused, command):
    cli("predict", "X5", "--model", SAVED, "--model-file", MINE)  # It holds for one command only.
    assert "--model-file mine.py, or the run's copy, runs" in refused(*command.split())
    assert not Path("ran").exists()


def test_comments_may_change_and_the_kept_copy_outlives_an_edit(mine, cli, refused):
    def logits(file):
        answer = cli("predict", "X5", "--model", SAVED, "--model-file", file, "--json")
        return json.loads(answer)["logits"]

    expected, source = logits(MINE), MINE.read_text("utf-8")
    MINE.write_text("# Mine.\n\n" + source, "utf-8-sig", newline="\r\n")
    assert logits(MINE) == expected
    MINE.write_text(source.replace(EDITED, EDITED + " * 2"), "utf-8")
    message = refused("evaluate", SAVED, "--model-file", MINE)
    assert "another version of mine.py" in message and "mine.model.py" in message
    assert logits("runs/mine.model.py") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"def broken(:", "SyntaxError.*line 1"),
        (b"\nimport nothing_of_that_name", "line 2: ModuleNotFoundError"),
        (b"from tictacformer.model.transformer import *", "must define the class Transformer"),
        ("pass".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_is_no_model_is_refused(content, message):
    MINE.write_bytes(content)
    with pytest.raises(InputError, match=rf"mine\.py.*{message}"):
        load("2-head", model_file=MINE)


def test_the_app_lists_it_only_with_its_file_and_an_upload_brings_no_code(mine):
    assert "the run's copy, runs/mine.model.py" in read_catalogue().refused["runs/mine"]
    with pytest.raises(InputError, match=r"--model-file mine\.py\."):
        add_upload("theirs.safetensors", SAVED.read_bytes())
    assert not Path("ran").exists()
    shutil.copy(SAVED, "runs/copy.safetensors")  # The catalogue remembers what it has refused.
    with using_model_files([MINE]):
        entry = read_catalogue().find("runs/copy")
        assert "code from mine.py" in entry.description
        assert torch.equal(entry.load().embed.weight, mine.embed.weight)


def test_the_version_3_fixture_opens_with_its_kept_source():
    path = FIXTURES / "run-v3" / "mine.safetensors"
    model, warning = load_checked(path, import_model_file(path.with_suffix(".model.py")))
    assert (read_info(path).model_file["name"], model.config.width, warning) == ("mine.py", 4, None)
