"""GPT-2 in our class, with Hugging Face's own as the oracle."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from huggingface_hub import errors
from language_support import tiny_gpt2
from transformers import AutoTokenizer, GPT2LMHeadModel

from tictacformer import InputError, Transformer, load
from tictacformer.interpret import export_gpt2
from tictacformer.language import hub, load_language_model

FILES = ["config.json", "tokenizer.json", "model.safetensors"]
TEXT = "The cat 🐈 sat on <b>the</b> mat."


@pytest.fixture
def folder(tmp_path):
    tiny_gpt2(tmp_path / "tiny")
    return tmp_path / "tiny"


def change_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def change_weights(folder, change):
    path = folder / "model.safetensors"
    safetensors.torch.save_file(change(safetensors.torch.load(path.read_bytes())), path)


@pytest.mark.parametrize(
    "settings",
    [{}, {"tie_word_embeddings": False, "n_inner": 5, "activation_function": "relu"}],
    ids=["usual", "untied"],
)
def test_logits_and_greedy_text_are_hugging_faces(settings, tmp_path):
    theirs, ours = tiny_gpt2(tmp_path, **settings), load_language_model(tmp_path)
    tokens = torch.tensor([ours.encode(TEXT)])
    assert type(ours.model) is Transformer and not ours.model.training
    assert ours.model.parameter_count == theirs.num_parameters()
    assert ours.decode(tokens[0].tolist()) == TEXT
    torch.testing.assert_close(ours.model(tokens), theirs(tokens).logits, atol=1e-4, rtol=0)
    continued = theirs.generate(tokens, max_new_tokens=8, do_sample=False)[0].tolist()
    assert TEXT + "".join(ours.generate(TEXT, 8, 0)) == ours.decode(continued).rstrip("\ufffd")


def test_the_first_files_names_half_precision_and_the_older_tokenizer(folder):
    before = load_language_model(folder)
    change_weights(folder, lambda old: {n.split(".", 1)[1]: t.half() for n, t in old.items()})
    before.tokenizer.model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    after, text = load_language_model(folder), TEXT + "<|endoftext|>"
    assert after.encode(text) == before.encode(text)
    assert after.decode(after.encode(text)) == text
    for name, weight in after.model.state_dict().items():
        assert torch.equal(weight, before.model.state_dict()[name].half().float())


def test_our_own_export_plays_the_game(cli, refused):
    exported, model = load_language_model(export_gpt2("2-head", "out")), load("2-head")
    tokens = torch.tensor([[18, 0, 13, 1]])
    assert exported.model.config == model.config
    assert torch.equal(exported.model(tokens), model(tokens))
    said = cli("complete", "START X0 O4 X1", "--model", "out", "--tokens", 1, "--temperature", 0)
    assert said == "START X0 O4 X1 O2\n"
    assert "no token 'x4'" in refused("complete", "PAD START x4", "--model", "out")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "llama"}, "model_type is 'llama'"),
        ({"layer_norm_epsilon": 0.1}, "layer_norm_epsilon"),
        ({"scale_attn_weights": False}, "scale_attn_weights"),
        ({"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ({"activation_function": "silu"}, "Unknown activation 'silu'"),
        ({"n_layer": 400_000}, "n_layer must be"),
        ({"n_embd": 400_000}, "The number of parameters|mlp_width"),
        ({"n_embd": "wide"}, "width must be"),
        ({"n_head": 5}, "5 heads do not divide"),
        ({"n_embd": 4096}, "not the tensor that config.json describes"),
        ({"n_layer": 3}, "no tensor 'transformer.h.2"),
        ({"n_layer": 1}, "more blocks"),
        ({"tie_word_embeddings": False}, "no tensor 'lm_head.weight'"),
        ({"vocab_size": 20}, "token 19 is padding"),
        ({"vocab_size": 21}, "tokenizer .* does not fit"),
    ],
)
def test_what_our_class_does_not_compute_is_refused(settings, message, folder):
    change_config(folder, **settings)
    with pytest.raises(InputError, match=message):
        load_language_model(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_or_missing_file_is_named(name, folder):
    path = folder / name
    for content in (path.read_bytes()[:-10], b"", b"[]", None):
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(InputError, match=name):
            load_language_model(folder)


def test_weights_that_are_not_numbers_are_refused(folder):
    change_weights(folder, lambda old: {name: tensor / 0 for name, tensor in old.items()})
    with pytest.raises(InputError, match="NaN or infinity"):
        load_language_model(folder)


def test_a_config_is_checked_before_the_weights_are_downloaded(folder, monkeypatch):
    asked = []

    def fetch(name, file, **options):
        asked.append(file)
        if not (folder / file).exists():
            raise errors.RemoteEntryNotFoundError.__new__(errors.RemoteEntryNotFoundError)
        return folder / file

    monkeypatch.setattr(hub, "hf_hub_download", fetch)
    load_language_model("someone/tiny").tokenizer.model.save(str(folder))
    assert asked == FILES
    (folder / "tokenizer.json").unlink()
    assert load_language_model("someone/tiny").encode(TEXT)
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="someone/tiny lacks"):
        load_language_model("someone/tiny")
    asked.clear()
    change_config(folder, model_type="bert")
    with pytest.raises(InputError, match="'bert'"):
        load_language_model("someone/tiny")
    assert asked == ["config.json"]


def test_without_a_network_only_a_whole_download_opens(hub_cache, folder, refused):
    assert "no connection" in refused("complete", "Hello")
    shutil.copytree(folder, hub_cache, dirs_exist_ok=True)
    assert load_language_model("GPT2").model.config.depth == 2
    (hub_cache / "model.safetensors").unlink()
    assert hub.cached_folder(hub.GPT2) is None
    assert "no connection" in refused("complete", "Hello")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "2-head"], "not a language model"),
        (["--model", "runs/text"], "no file or folder"),
        (["--model", "text.safetensors"], "no file or folder"),
        (["--model", "no such name"], "Check the name"),
        (["--model", ""], "Check the"),
        (["--model", "x" * 5000], "Check the"),
        (["--tokens", "-1"], "tokens must be"),
        (["--temperature", "nan"], "temperature must be"),
        (["--seed", "-1"], "seed must be"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_options_are_refused_before_any_download(arguments, message, refused):
    Path("runs").mkdir()
    assert message in refused("complete", "Hello", *arguments)


def test_complete(folder, cli, refused):
    def text(prompt, *options):
        return json.loads(cli("complete", prompt, "--model", folder, "--json", *options))["text"]

    assert text(TEXT, "--tokens", 0) == TEXT
    assert text(TEXT, "--seed", 1) == text(TEXT, "--seed", 1) != text(TEXT, "--seed", 2)
    assert text("", "--seed", 1) == text("<|endoftext|>", "--seed", 1)[len("<|endoftext|>") :] != ""
    assert "cannot read" in refused("complete", "\udcff", "--model", folder)
    with pytest.warns(UserWarning, match="only the last 64"):
        endings = [text(first + TEXT * 9, "--seed", 1)[1:] for first in "AB"]
    assert endings[0] == endings[1]


def test_pieces_are_whole_characters_and_stop_at_the_end_token(folder, cli, monkeypatch):
    loaded = load_language_model(folder)
    script = loaded.encode("🐈\x1b!<|endoftext|>never")
    one_hot = iter(torch.eye(loaded.model.config.vocab_size)[script * 2, None])
    monkeypatch.setattr(type(loaded), "next_logits", lambda *_: next(one_hot) * 1000)
    assert list(loaded.generate("The", 50)) == ["", "", "", "🐈", "\x1b", "!"]
    assert cli("complete", "The", "--model", folder) == "Thenever🐈\\x1b!\n"


def test_the_real_gpt2(real_hub):
    ours, text = load_language_model("gpt2"), "Mr Quillby met Mrs Zanter 🐈. Later, Mr Quill"
    size = sum((real_hub / name).stat().st_size for name in FILES)
    assert size / 1e6 == pytest.approx(hub.GPT2_MEGABYTES, rel=0.01)
    tokens = AutoTokenizer.from_pretrained(real_hub)(text, return_tensors="pt").input_ids
    assert ours.encode(text) == tokens[0].tolist()
    with torch.no_grad():
        theirs = GPT2LMHeadModel.from_pretrained(real_hub)(tokens).logits
        torch.testing.assert_close(ours.model(tokens), theirs, atol=1e-3, rtol=0)
    assert next(ours.generate(text, 1, 0)) == "by"
