"""The Language model page, with a tiny GPT-2 in the real one's place."""

import shutil
import threading

import pytest
import torch
from app_support import act, address, measured, nodes, open_app, picture_of, rerun, text_of
from language_support import tiny_gpt2
from support import ROOT

from tictacformer import InputError, ModelConfig, Transformer, load
from tictacformer.formatting import percent, whole_percent
from tictacformer.language import hub, load_language_model
from tictacformer.language.examples import EXAMPLES, muting_cost
from tictacformer.study.scale import GPT2_SMALL, Scale
from tictacformer.ui import hosting
from tictacformer.ui.views.language_model import shared_model


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    tiny_gpt2(folder := tmp_path_factory.mktemp("tiny"), n_layer=12, n_head=12)
    return folder


@pytest.fixture(autouse=True)
def new_server(monkeypatch):
    monkeypatch.setattr(shared_model, "gpt2", shared_model.SharedModel())


@pytest.fixture
def gpt2(tiny, hub_cache):
    """As if it had been downloaded."""
    shutil.copytree(tiny, hub_cache, dirs_exist_ok=True)
    return load_language_model("gpt2")


def open_page(**query):
    return measured(open_app("language-model", **query))


def parameters_of(scale, tables):
    width, neurons = scale.width, scale.neurons
    block = 4 * (width * width + width) + 2 * width * neurons + neurons + width + 2 * 2 * width
    return (
        (tables * scale.vocabulary + scale.context_length) * width + scale.depth * block + 2 * width
    )


def test_one_formula_counts_our_parameters_and_gpt2s():
    for config in (ModelConfig(heads=2), ModelConfig(depth=3, width=12, mlp_width=7)):
        ours = Scale.of(Transformer(config))
        assert parameters_of(ours, tables=2) == ours.parameters
    assert parameters_of(GPT2_SMALL, tables=1) == GPT2_SMALL.parameters


def test_with_no_network_the_page_says_so_and_keeps_the_rest(hub_cache):
    app = measured(act(open_page(moves="X1O2"), "download"))
    text = text_of(app)
    assert "no connection" in text and "Download GPT-2 (550 MB)" in text
    assert f"parameters {load('2-head').parameter_count:,} 124,439,808" in text
    assert "masked_scores.softmax(dim=-1)" in text and "ChatGPT predicts" in text
    # The change that it proposes is the one that the docs walk through.
    walk_through = (ROOT / "docs" / "experiments.md").read_text("utf-8")
    proposed = [n[2] for n in nodes(app) if n[0] == "p" and n[1].get("class") == "formula"]
    assert len(proposed) == 4
    assert all(line in walk_through for line in proposed)
    assert address(act(app, "go to compare?section=models"))["section"] == "models"


def test_one_press_downloads_one_copy_for_every_visitor(tiny, hub_cache, monkeypatch):
    asked, halfway, go_on = [], threading.Event(), threading.Event()

    def fetch(name, file, revision, tqdm_class):
        asked.append(file)
        if file == "model.safetensors":
            bar = tqdm_class(disable=True)
            for _ in range(2):
                bar.update(100_000_000)
            halfway.set()
            go_on.wait(120)
        return tiny / file

    monkeypatch.setattr(hub, "hf_hub_download", fetch)
    first, second = open_page(), open_page()
    assert not asked
    act(first, "download")
    assert halfway.wait(120)
    assert "200 of 550 MB" in text_of(act(second, "download"))
    assert [n[1]["value"] for n in nodes(second) if n[0] == "progress"] == [200]
    go_on.set()
    assert picture_of(measured(second)) == picture_of(measured(first))
    assert asked.count("model.safetensors") == 1


def test_a_read_only_app_uses_only_what_its_host_has_fetched(tiny, hub_cache, monkeypatch):
    monkeypatch.setattr(hosting, "_read_only", threading.Event())
    hosting.become_read_only()
    app = open_page()
    assert "downloads nothing" in text_of(app) and "Download GPT-2" not in text_of(app)
    with pytest.raises(InputError, match="read-only"):
        shared_model.gpt2.download()
    shutil.copytree(tiny, hub_cache, dirs_exist_ok=True)
    assert picture_of(measured(rerun(app)))["name"] == "GPT-2"


def test_the_head_follows_the_name_and_muting_is_measured(gpt2):
    example, app = EXAMPLES["name-mover"], act(open_page(), "Prompt name-mover")
    assert (picture_of(app)["block"], picture_of(app)["head"]) == example.heads[0]
    act(app, "Change the name", "Zoe")
    prompt = example.prompt(gpt2, "Zoe")
    pattern = gpt2.model.run_with_cache(torch.tensor([prompt.tokens]))["blocks.9.pattern"]
    assert f"{whole_percent(pattern[0, 9, -1, prompt.source].item())} of its" in text_of(app)

    intact = picture_of(app)["guesses"]
    act(app, "Mute 3 name mover heads True")
    cost = muting_cost(gpt2, prompt, example.heads)
    assert f"none {percent(cost.intact, 1)} 9.6, 9.9, 10.0 {percent(cost.muted, 1)}" in text_of(app)
    assert cost.verdict in text_of(app) and picture_of(app)["guesses"] != intact
    assert text_of(open_page(**address(act(app, "Head", "3")))) == text_of(app)
    assert "Give a name" in text_of(act(app, "Change the name", " "))
    assert picture_of(act(app, "Prompt induction"))["muted"] == []


def test_any_text_gets_a_sensible_result(gpt2):
    app = open_page(text="<b>🐈")
    assert picture_of(app)["words"][:3] == ["<", "b", ">"] and "part of a character" in text_of(app)
    assert picture_of(act(app, "Text", ""))["words"] == ["<|endoftext|>"]
    assert "With no text" in text_of(open_page(**address(app)))
    assert picture_of(act(app, "Text", "The" + " cat" * 99))["words"] == ["·cat"] * 32
    assert "last 32 of these 100 tokens" in text_of(app)
    assert picture_of(act(app, "Text", "\ud83d"))["words"] == ["?"]
    assert picture_of(act(app, "Text", "The cat"))["words"] == ["The", "·cat"]


def test_generate_adds_the_models_own_tokens_at_the_shared_temperature(gpt2):
    app = act(open_page(text="The cat", temperature="0"), "generate")
    for added in range(8):
        act(app, f"token {added}")
    (shown,) = (n[1]["data-value"] for n in nodes(app) if n[1].get("aria-label") == "Text")
    assert shown.rstrip("\ufffd") == "The cat" + "".join(gpt2.generate("The cat", 8, 0))
    assert len(picture_of(app)["words"]) == 10
    assert not any("data-after-ms" in node[1] for node in nodes(app))

    guess = picture_of(act(act(app, "clear"), "Temperature", "2"))["guesses"][-1]
    top = (gpt2.model(torch.tensor([gpt2.encode("The cat")]))[0, -1] / 2).softmax(0).max()
    assert guess["probability"] == pytest.approx(top.item(), rel=1e-4)
    assert address(app)["temperature"] == "2"
