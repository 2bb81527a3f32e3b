"""`train --text`: a character model, by the same class and the same loop."""

import json
import math
from pathlib import Path

import pytest
import torch
from training_support import stop_at

from tictacformer import InputError, TrainConfig, load, train
from tictacformer.runs.folder import Run
from tictacformer.training.text_run import bigram_loss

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


def test_the_last_tenth_is_never_trained_on(text):
    text.write_text("ab" * 450 + "cd" * 50)
    train(TrainConfig(text=text, steps=40, **SMALL))
    last = Run(Path("runs"), "my-text").history().rows[-1]
    assert last["loss"] < 0.2 and last["validation_loss"] > math.log(4)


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
    for content, said in ((TEXT.encode("utf-16"), "not UTF-8"), (b"short", "at least 650")):
        text.write_bytes(content)
        assert said in refused("train", "--text", text)
    assert not Path("runs").exists()


def test_the_bigram_loss_of_a_pair_that_was_seen_and_one_that_was_not():
    seen = bigram_loss(torch.tensor([0, 1, 0, 1]), torch.tensor([[0, 1]]), 2)
    unseen = bigram_loss(torch.tensor([0, 1, 0, 1]), torch.tensor([[1, 1]]), 2)
    assert (math.exp(-seen), math.exp(-unseen)) == pytest.approx((2.1 / 2.2, 0.1 / 1.2))
