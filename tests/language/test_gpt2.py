"""GPT-2 in our class, with Hugging Face's own as the oracle."""

import hashlib
import inspect
import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from huggingface_hub import errors
from language_support import tiny_gpt2
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

from tictacformer import InputError, Transformer, load
from tictacformer.interpret import export_gpt2
from tictacformer.language import LanguageModel, hub, load_language_model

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


def assert_opens_as_theirs(folder):
    ours, theirs = load_language_model(folder), GPT2LMHeadModel.from_pretrained(folder)
    tokens = torch.tensor([ours.encode(TEXT)])
    assert type(ours.model) is Transformer and not ours.model.training
    assert ours.model.parameter_count == theirs.num_parameters()
    torch.testing.assert_close(ours.model(tokens), theirs(tokens).logits, atol=1e-4, rtol=0)
    continued = theirs.generate(tokens, max_new_tokens=8, do_sample=False)[0].tolist()
    assert TEXT + "".join(ours.generate(TEXT, 8, 0)) == ours.decode(continued)


@pytest.mark.parametrize("way", ["usual", "untied", "own head", "save_model", "shards", "synonyms"])
def test_each_way_of_saving_gives_hugging_faces_logits_and_text(way, tmp_path):
    untied = {"tie_word_embeddings": False, "n_inner": 5, "activation_function": "relu"}
    model = tiny_gpt2(tmp_path, **untied if way in ("untied", "own head") else {})
    if way == "own head":
        change_config(tmp_path, tie_word_embeddings=True)
    elif way == "save_model":
        safetensors.torch.save_model(model, tmp_path / "model.safetensors")
    elif way == "shards":
        (tmp_path / "model.safetensors").unlink()
        model.save_pretrained(tmp_path, max_shard_size=20_000)
    elif way == "synonyms":
        text = (tmp_path / "config.json").read_text()
        for synonym, name in GPT2Config.attribute_map.items():
            text = text.replace(name, synonym)
        (tmp_path / "config.json").write_text(text)
    assert_opens_as_theirs(tmp_path)


def test_every_setting_of_theirs_is_followed_or_refused(folder):
    others = {bool: lambda v: not v, int: lambda v: v * 2, float: lambda v: v + 0.1}
    usual, text = GPT2Config.from_pretrained(folder), (folder / "config.json").read_text()
    values = {name: getattr(usual, name) for name in inspect.get_annotations(GPT2Config)}
    values = {name: others[type(v)](v) for name, v in values.items() if type(v) in others}
    refused = set()
    for name, value in (values | {"is_causal": False}).items():
        change_config(folder, **{name: value})
        try:
            assert_opens_as_theirs(folder)
        except InputError:
            refused.add(name)
        (folder / "config.json").write_text(text)
    assert {"is_causal", "scale_attn_weights", "n_embd"} <= refused and "n_head" not in refused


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
    ("settings", "tensors", "cause"),
    [
        ({"model_type": "llama"}, {}, "llama"),
        ({"activation_function": "silu"}, {}, "silu"),
        ({"num_attention_heads": 2}, {}, "num_attention_heads and n_head"),
        ({"n_layer": 400_000}, {}, "n_layer"),
        ({"n_embd": 40_000}, {}, "parameters"),
        ({"n_layer": 1}, {}, "no place for 'transformer.h.1"),
        ({"tie_word_embeddings": False}, {}, "lack 'lm_head.weight'"),
        ({"vocab_size": 20}, {}, "padding"),
        ({"vocab_size": 21}, {}, "tokenizer"),
        ({}, {"lm_head.bias": torch.ones(3)}, "no place for 'lm_head.bias'"),
        ({}, {"ln_f.bias": torch.ones(24)}, "twice"),
        ({}, {"transformer.ln_f.bias": torch.ones(24) / 0}, "NaN"),
        ({}, {"transformer.ln_f.bias": torch.ones(24).int()}, "floats"),
    ],
)
def test_what_our_class_does_not_compute_is_refused(settings, tensors, cause, folder):
    change_config(folder, **settings)
    change_weights(folder, lambda old: old | tensors)
    with pytest.raises(InputError, match=cause):
        load_language_model(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_or_missing_file_is_named(name, folder):
    path = folder / name
    for content in (path.read_bytes()[:-10], b"", b"[]", None):
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(InputError, match=name) as refusal:
            load_language_model(folder)
        assert str(folder) not in str(refusal.value)


@pytest.fixture
def fetched(folder, hub_cache, monkeypatch):
    """The files that were downloaded from a mock of the Hub, which holds `folder`."""
    names = []

    def fetch(name, file, force_download, **options):
        if not (folder / file).exists():
            raise errors.RemoteEntryNotFoundError.__new__(errors.RemoteEntryNotFoundError)
        if force_download or not (hub_cache / file).exists():
            names.append(file)
            blob = hub_cache.parent / hashlib.sha256((folder / file).read_bytes()).hexdigest()
            (hub_cache / file).unlink(missing_ok=True)
            (hub_cache / file).symlink_to(shutil.copy(folder / file, blob))
        return hub_cache / file

    monkeypatch.setattr(hub, "hf_hub_download", fetch)
    return names


def test_a_config_is_checked_before_the_weights_are_downloaded(folder, fetched):
    change_config(folder, model_type="bert")
    with pytest.raises(InputError, match="bert"):
        load_language_model("gpt2")
    assert fetched == ["config.json"]


def test_shards_are_downloaded_once(folder, fetched):
    model = GPT2LMHeadModel.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size=20_000)
    assert load_language_model("gpt2").encode(TEXT) == load_language_model("GPT2").encode(TEXT)
    assert len(fetched) == len(set(fetched)) > 4


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_cache_is_fetched_again(name, fetched, hub_cache, tmp_path):
    before = load_language_model("gpt2").model.state_dict()
    # The weights stay a sound file, with other numbers at its end.
    (hub_cache / name).write_bytes((hub_cache / name).read_bytes()[:-4] + bytes(4))
    with pytest.raises(InputError, match="damaged") as refusal:
        hub.open_from_hub(hub.GPT2, may_download=False)
    assert str(tmp_path) not in str(refusal.value) and fetched == FILES
    torch.testing.assert_close(load_language_model("gpt2").model.state_dict(), before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no connection"),
        (["--model", "2-head"], "not a language model"),
        (["--model", "runs/text"], "no file or folder"),
        (["--model", "no such name"], "Check the name"),
        (["--model", "x" * 5000], "Check the"),
        (["--tokens", "-1"], "tokens must be"),
        (["--temperature", "nan"], "temperature must be"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_options_and_a_missing_network_are_named(arguments, message, refused):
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


def test_pieces_are_whole_characters_and_none_is_lost_or_doubled(folder, cli, monkeypatch):
    def says(tokens):
        one_hot = iter(torch.eye(loaded.model.config.vocab_size)[tokens, None])
        monkeypatch.setattr(LanguageModel, "next_logits", lambda *_: next(one_hot) * 1000)

    change_config(folder, eos_token_id=[1000, 0])
    loaded = load_language_model(folder)
    says(loaded.encode("🐈!<|endoftext|>never"))
    assert list(loaded.generate("The", 50)) == ["", "", "", "🐈", "!"]
    says(loaded.encode("\x1b\ufffd🐈"))
    printed = cli("complete", "A\ufffd", "--model", folder, "--tokens", 6)
    assert printed == "A\ufffd\\x1b\ufffd\ufffd\n"  # The last is half of the cat.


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
