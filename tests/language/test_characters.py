"""A character model's alphabet, and its file."""

import json
from pathlib import Path

import pytest
import torch
from support import FIXTURES, ROOT

from tictacformer import InputError, ModelConfig, load
from tictacformer.language import load_language_model
from tictacformer.language.characters import alphabet_of
from tictacformer.model.transformer import untrained
from tictacformer.storage.checkpoint import TEXT_FORMAT, Checkpoint, locate
from tictacformer.storage.model_files import import_model_file, new_model
from tictacformer.storage.tensors import read_fields, read_tensors, write_tensors

FIXTURE = FIXTURES / "character-model-v1.safetensors"  # It has learned to repeat "héllo 🌍\n".


@pytest.mark.parametrize("text", ["a", "é\r\n e\u0301\t🌍 <b>\0\ufffd", " abcdefghijklmnopqrs"])
@pytest.mark.parametrize("positions", ["learned", "sinusoidal"])
def test_a_text_and_its_model_survive_the_file(text, positions):
    alphabet = alphabet_of(text)
    model = untrained(ModelConfig(vocab_size=len(alphabet), context_length=32, positions=positions))
    assert model.config.pad_token == -1  # The third text has as many characters as the game.
    Checkpoint.of(model, alphabet).write(Path("text.safetensors"), {})
    loaded, tokens = load_language_model("text"), torch.tensor([*map(alphabet.index, text)])
    assert loaded.encode(text) == tokens.tolist()
    assert loaded.decode(tokens.tolist()) == text
    assert torch.equal(loaded.model(tokens[None]), model(tokens[None]))


def test_complete_opens_version_1(cli, refused):
    options = ("--model", FIXTURE, "--temperature", 0)
    assert cli("complete", "hé", *options, "--tokens", 22) == "héllo 🌍\n" * 3 + "\n"
    assert json.loads(cli("complete", "", *options, "--json"))["text"] == ("héllo 🌍\n" * 40)[:300]
    assert "none of 'Hz'" in refused("complete", "Héllo z", *options)


def test_a_model_from_an_edited_copy_opens_only_with_that_file(cli, refused):
    source = (ROOT / "model" / "transformer.py").read_text("utf-8")
    Path("mine.py").write_text(source.replace("self.unembed(s", "-self.unembed(s"), "utf-8")
    stock = load_language_model(FIXTURE)
    mine = new_model(stock.model.config, file=import_model_file("mine.py"))
    mine.load_state_dict(stock.model.state_dict())
    Checkpoint.of(mine, stock.alphabet).write(Path("text.safetensors"), {})
    command = ("complete", "hé", "--model", "text", "--temperature", 0, "--tokens", 1)
    assert "--model-file mine.py" in refused(*command)
    assert cli(*command, "--model-file", "text.model.py") != "hél\n"


def test_the_game_and_text_refuse_each_others_files(refused):
    with pytest.raises(InputError, match="character-model"):
        load(FIXTURE)
    assert "tictacformer predict" in refused("complete", "a", "--model", locate("2-head"))


@pytest.mark.parametrize(
    ("config", "fields", "message"),
    [
        ({"width": 400_000, "mlp_width": 1}, {}, "width must be"),
        ({"context_length": 400_000}, {}, "context_length must be"),
        ({"colour": 1}, {}, "the field 'colour'"),
        ({"causal": False}, {}, "SHA-256"),
        ({}, {"alphabet": "abc"}, "one sorted character"),
        ({}, {"alphabet": "gfedcba"}, "one sorted character"),
        ({}, {"alphabet": "abcdef\ud800"}, "not valid Unicode"),
        ({}, {"alphabet": "abcdefg"}, "SHA-256"),
        ({}, {"alphabet": None}, "alphabet is null"),
    ],
)
def test_a_changed_file_is_refused(config, fields, message):
    stored, path = read_fields(FIXTURE, TEXT_FORMAT), Path("changed.safetensors")
    stored["config"] |= config
    write_tensors(path, TEXT_FORMAT, read_tensors(FIXTURE), stored | fields)
    with pytest.raises(InputError, match=message):
        load_language_model(path)
