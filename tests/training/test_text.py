"""`train --text`: a character model, by the same class and the same loop."""

import json
import math
import tracemalloc
from pathlib import Path

import pytest
import torch
from support import ROOT
from training_support import stop_at

from tictacformer import InputError, ModelConfig, TrainConfig, load, train
from tictacformer.language import load_language_model
from tictacformer.runs.folder import Run
from tictacformer.storage.checkpoint import TEXT_FORMAT
from tictacformer.storage.tensors import read_fields
from tictacformer.training import text as text_module
from tictacformer.training.records import validation_loss
from tictacformer.training.text import TextData

# After "a" comes "b" or "c" equally often, and only the character before that says which.
TEXT = "xab yac é\n" * 200
SMALL = {"width": 16, "depth": 1, "batch": 4, "learning_rate": 0.03}


@pytest.fixture
def text():
    Path("my text.txt").write_text(TEXT, "utf-8")
    return Path("my text.txt")


def test_it_learns_more_than_a_bigram_model_and_completes(cli, text):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    printed = cli("train", "--text", text, "--steps", 100, *options)
    last = Run(Path("runs"), "my-text").history().rows[-1]
    assert last["bigram_loss"] == pytest.approx(0.4 * math.log(2), abs=0.02)
    assert last["validation_loss"] < last["bigram_loss"] / 2
    assert f"validation loss {last['validation_loss']:.2f}" in printed and "xab yac é" in printed
    done = cli(
        "complete", "xab y", "--model=runs/my-text", "--tokens=4", "--temperature=0", "--json"
    )
    assert json.loads(done)["text"] == "xab yac é"
    with pytest.raises(InputError, match="character"):
        load("runs/my-text")


def test_the_last_tenth_is_never_trained_on_and_the_best_weights_are_kept(text, cli):
    text.write_text("ab" * 450 + "aabb" * 25)
    config = TrainConfig(text=text, steps=40, **SMALL)
    run = stop_at(20, config, "runs")
    train(config, resume=True)
    *_, last = rows = run.history().rows
    best = min(rows, key=lambda row: row["validation_loss"])
    assert last["loss"] < 0.2 and last["validation_loss"] > 1.5 * best["validation_loss"]
    assert read_fields(run.checkpoint, TEXT_FORMAT)["training"]["steps"] == best["step"] < 20
    kept = validation_loss(
        load_language_model(run.checkpoint).model, TextData(config).validation, 9
    )
    assert kept == pytest.approx(best["validation_loss"])


def test_a_model_config_trains_as_it_is(text):
    path = train(ModelConfig(depth=1, width=32, context_length=9), text=text, steps=1)
    assert load_language_model(path).model.config == ModelConfig(context_length=9, vocab_size=8)
    with pytest.raises(InputError, match="context length"):
        train("2-head", context_length=9)


def test_several_texts_are_all_trained_and_validated_on(cli):
    for name in "ab":
        Path(f"{name}.txt").write_text(name * 900 + name.upper() * 100)
    cli("train", "--text", "a.txt", "--text", "b.txt", "--steps", 1, "--width", 4)
    assert load_language_model("runs/a-b").alphabet == "ABab"
    data = TextData(TrainConfig(text=["a.txt", "b.txt"]))
    assert set(data.tokens) == {2, 3} and data.validation.targets.unique().tolist() == [0, 1]


def test_init_keeps_each_known_character_s_weights_and_adds_the_new_ones(text):
    first = train(TrainConfig(text=text, steps=5, **SMALL))
    Path("more.txt").write_text("!ax" * 300)
    more = train(TrainConfig(text="more.txt", init=first, steps=1, learning_rate=1e-7))
    before, after = load_language_model(first), load_language_model(more)
    assert set(after.alphabet) == {"!", *before.alphabet}
    logits = [m.model(torch.tensor([m.encode("xab é")]))[0, -1] for m in (before, after)]
    torch.testing.assert_close(
        logits[1][after.encode(before.alphabet)], logits[0], atol=1e-4, rtol=0
    )


def test_a_model_file_with_a_complex_buffer_trains_resumes_and_opens(text):
    source = (ROOT / "model" / "transformer.py").read_text("utf-8")
    buffer = "        self.register_buffer('turn', torch.tensor(2j))\n        self.embed ="
    source = source.replace("        self.embed =", buffer)
    source = source.replace("self.unembed(stream)", "self.unembed(stream) * self.turn.imag")
    Path("mine.py").write_text(source, "utf-8")
    config = TrainConfig(text=text, model_file="mine.py", steps=10, **SMALL)
    stop_at(5, config, "runs")
    assert load_language_model(train(config, resume=True), model_file="mine.py").model.turn == 2j


@pytest.mark.parametrize("characters", ["abc \n", "中文字，", "a" * 999 + "🌍"])  # noqa: RUF001
def test_a_text_takes_under_ten_bytes_a_character(text, characters):
    text.write_text((characters * (3_000_000 // len(characters))), "utf-8")
    tracemalloc.start()
    assert TextData(TrainConfig(text=text)).bigram_loss < 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 3_000_000


def test_it_resumes_to_the_same_bytes_from_the_same_text_however_saved(text):
    config = TrainConfig(text=text, steps=12, **SMALL)
    whole = train(config, "whole").read_bytes()
    stop_at(5, config, "runs", device="auto")
    text.write_text(TEXT + "more", "utf-8")
    with pytest.raises(InputError, match="started with text"):
        train(config, resume=True)
    text.write_text(TEXT, "utf-8-sig", newline="\r\n")
    assert train(config, resume=True).read_bytes() == whole


def test_a_text_that_cannot_be_used_is_refused(refused, text):
    assert "--data and --holdout" in refused("train", "--text", text, "--holdout")
    assert "no solver" in refused("train", "--text", text, "--recipe", "solver")
    assert "Cannot read" in refused("train", "--text", "missing.txt")
    for content, said in (
        (TEXT.encode("utf-16-le"), "UTF-16"),
        (TEXT.encode("latin-1"), "not UTF-8"),
        (b"short", "at least 650"),
    ):
        text.write_bytes(content)
        assert said in refused("train", "--text", text)
    assert not Path("runs").exists()


def test_the_bigram_loss_of_pairs_that_were_seen_and_one_that_was_not(text, monkeypatch):
    monkeypatch.setattr(text_module, "CHUNK", 7)
    text.write_text("ab" * 13 + "a" + "abb")
    loss = TextData(TrainConfig(text=text, context_length=2)).bigram_loss
    assert math.exp(-2 * loss) == pytest.approx(13.1 / 13.2 * 0.1 / 13.2)
