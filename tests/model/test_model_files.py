"""An edited copy of transformer.py stands beside the original, and runs only when it is named."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from support import FIXTURES, MID_GAME, ROOT

from tictacformer import InputError, ModelConfig, Transformer, load, predict, prove, save
from tictacformer.interpret import export_gpt2, trace
from tictacformer.model.checkpoint import load_checked, read_info
from tictacformer.model.model_files import import_model_file, new_model, using_model_files
from tictacformer.runs.catalogue import add_upload, read_catalogue

SMALL = ModelConfig(width=8, heads=2)
MINE, SAVED = Path("mine.py"), Path("runs/mine.safetensors")
USUAL, EDITED = "masked_scores.softmax(dim=-1)", "masked_scores.sigmoid()"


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
