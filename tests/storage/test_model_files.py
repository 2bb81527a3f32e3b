"""An edited copy of transformer.py stands beside the original, and runs only when it is named."""

from functools import partial
from pathlib import Path

import pytest
from support import FIXTURES, MID_GAME, ROOT

from tictacformer import InputError, ModelConfig, Transformer, load, predict, save
from tictacformer.runs.workers import on_all_cores
from tictacformer.storage.model_files import import_model_file, new_model, using_model_files

MINE, SAVED, COPY = Path("mine.py"), Path("runs/mine.safetensors"), Path("runs/mine.model.py")


def edited(new):
    """A model from an edited copy, which leaves a file behind whenever it is run."""
    source = (ROOT / "model" / "transformer.py").read_text("utf-8")
    MINE.write_text(source.replace(".softmax(dim=-1)", new) + 'open("ran", "w").close()\n', "utf-8")
    model = new_model(ModelConfig(width=8), file=import_model_file(MINE))
    Path("ran").unlink()
    return model


@pytest.fixture
def expected():
    save(model := edited(".sigmoid()"), SAVED)
    return pytest.approx(predict(model, MID_GAME).logits)


def test_each_checkpoint_gets_the_code_that_it_was_trained_with(expected):
    again, shipped = (load(name, model_file=MINE) for name in (SAVED, "2-head"))
    assert isinstance(again, Transformer) and type(shipped) is Transformer
    with using_model_files([MINE]):
        found = on_all_cores([partial(predict, SAVED, MID_GAME)] * 2, "asking", workers=2)
    assert found[1].logits == expected and predict(again, MID_GAME).logits == expected


def test_without_the_option_no_code_runs_and_the_file_is_named(expected, cli, refused):
    cli("predict", "X5", "--model", SAVED, "--model-file", MINE)  # It holds for one command only.
    for command in ("evaluate", "play --model", "prove", "export --out new", "page --out new"):
        assert "--model-file mine.py" in refused(*command.split(), SAVED)
    assert not Path("ran").exists()


def test_comments_may_change_and_the_kept_copy_outlives_an_edit(expected):
    MINE.write_text("# Mine.\n\n" + MINE.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert predict(load(SAVED, model_file=MINE), MID_GAME).logits == expected
    edited(".tanh()")
    with pytest.raises(InputError, match=r"another version of mine\.py.*mine\.model\.py"):
        load(SAVED, model_file=MINE)
    assert predict(load(SAVED, model_file=COPY), MID_GAME).logits == expected


def test_only_the_checkpoint_s_own_copy_is_replaced(expected):
    save(model := edited(".tanh()"), SAVED)
    assert COPY.read_text("utf-8") == MINE.read_text("utf-8")
    COPY.write_text(commented := "# A note.\n" + MINE.read_text("utf-8"), "utf-8")
    save(model, SAVED)
    assert COPY.read_text("utf-8") == commented
    COPY.write_text("mine = (")
    with pytest.raises(InputError, match=r"mine\.model\.py exists"):
        save(model, SAVED)
    assert COPY.read_text() == "mine = ("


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


def test_the_version_3_fixture_opens_with_its_kept_source():
    path = FIXTURES / "run-v3" / "mine.safetensors"
    assert load(path, model_file=path.with_suffix(".model.py")).config.width == 4
