"""The Language model page, with a tiny GPT-2 in the real one's place."""

import re
import shutil
import threading
from concurrent.futures import wait
from html import unescape
from pathlib import Path

import pytest
import torch
from app_support import address, choose, click, open_app, picture_of, problems, rerun, widget
from language_support import tiny_gpt2
from support import FIXTURES

from tictacformer.formatting import percent, whole_percent
from tictacformer.language import LanguageModel, hub, load_language_model
from tictacformer.language.examples import EXAMPLES, muting_cost
from tictacformer.ui import hosting, language_models


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    tiny_gpt2(folder := tmp_path_factory.mktemp("tiny"), n_layer=12, n_head=12)
    return folder


@pytest.fixture(autouse=True)
def new_server(monkeypatch, hub_cache):
    monkeypatch.setattr(language_models, "gpt2", language_models.SharedGpt2())
    monkeypatch.setattr(hosting, "_writable", True)


@pytest.fixture
def gpt2(tiny, hub_cache):
    """As if it had been downloaded."""
    shutil.copytree(tiny, hub_cache, dirs_exist_ok=True)
    return load_language_model("gpt2")


@pytest.fixture
def fetched(tiny, monkeypatch):
    """The files that were asked of the Hub, whose weights arrive once `go_on` is set."""
    names, halfway, go_on = [], threading.Event(), threading.Event()

    def fetch(name, file, tqdm_class, **options):
        names.append(file)
        if file == "model.safetensors":
            tqdm_class(disable=True).update(275_000_000)
            halfway.set()
            go_on.wait(120)
        return tiny / file

    monkeypatch.setattr(hub, "hf_hub_download", fetch)
    yield names, halfway, go_on
    go_on.set()


def loaded(app):
    wait(filter(None, [language_models.gpt2.latest_attempt()]), 120)
    return rerun(app)


def open_page(**query):
    return loaded(open_app("language-model", **query))


def generated(app):
    (shown,) = (html.value for html in app.html if 'class="generated"' in html.value)
    return unescape(re.search("<b>(.*)</b>", shown, re.DOTALL)[1].replace("<br>", "\n"))


def test_one_press_downloads_one_copy_for_every_visitor(fetched):
    names, halfway, go_on = fetched
    first, second = open_page(), open_page()
    assert not names
    click(first, "Download GPT-2 (550 MB)")
    assert halfway.wait(120)
    assert click(second, "Download GPT-2 (550 MB)").progress[0].value == 50
    go_on.set()
    assert picture_of(loaded(second)) == picture_of(loaded(first))
    assert names.count("model.safetensors") == 1


def test_a_damaged_cache_shows_no_path_and_only_a_writable_app_fetches_again(
    gpt2, hub_cache, fetched, monkeypatch
):
    names, _, go_on = fetched
    go_on.set()
    (hub_cache / "model.safetensors").write_bytes(b"cut short")
    app = open_page()
    assert "damaged" in problems(app) and str(Path.cwd()) not in problems(app)
    monkeypatch.setattr(hosting, "_writable", False)
    assert "damaged" in problems(loaded(click(app, "Download GPT-2 (550 MB)")))
    assert not names
    monkeypatch.setattr(hosting, "_writable", True)
    assert picture_of(loaded(click(rerun(app), "Download GPT-2 (550 MB)")))["name"] == "GPT-2"


def test_the_head_follows_the_name_and_muting_is_measured(gpt2):
    example, app = EXAMPLES["name-mover"], open_page(prompt="name-mover", person="Zoe")
    prompt, intact = example.prompt(gpt2, "Zoe"), picture_of(app)
    pattern = gpt2.model.run_with_cache(torch.tensor([prompt.tokens]))["blocks.9.pattern"]
    assert app.metric[0].value == whole_percent(pattern[0, 9, -1, prompt.source].item())

    choose(app, "toggle", "Mute 3 name mover heads", True)
    cost = muting_cost(gpt2, prompt, example.heads)
    expected = [percent(share, 1) for share in (cost.intact, cost.muted, cost.control)]
    assert [metric.value for metric in app.metric[1:]] == expected
    assert intact["guesses"] != picture_of(app)["guesses"]
    assert picture_of(open_page(**address(app))) == picture_of(app)


def test_any_text_is_read_and_none_is_erased(gpt2):
    app = open_page(prompt="own")
    assert picture_of(app)["words"] == ["<|endoftext|>"]
    assert (
        picture_of(choose(app, "text_area", "Text", "The" + " cat" * 99))["words"] == ["·cat"] * 32
    )
    choose(app, "text_area", "Text", "<b>The\n\ncat ")
    choose(click(app, "Generate"), "selectbox", "Prompt", "induction")
    click(choose(app, "selectbox", "Prompt", "own"), "Clear")
    assert widget(app, "text_area", "Text").value == "<b>The\n\ncat "


def test_generate_adds_the_model_s_own_tokens_with_their_line_breaks(gpt2, monkeypatch):
    app = click(open_page(prompt="own", text="The cat", temperature="0"), "Generate")
    assert generated(app) == "".join(gpt2.generate("The cat", 8, 0)) != ""
    monkeypatch.setattr(LanguageModel, "generate", lambda *_, **__: iter(["\n", "\n  <i>"]))
    assert generated(click(click(app, "Clear"), "Generate")) == "\n\n  <i>"
    assert picture_of(app)["words"][:4] == ["The", "·cat", "↵", "↵"]


def test_a_character_model_of_your_own_opens_and_a_damaged_one_is_refused():
    Path("runs").mkdir()
    stored = (FIXTURES / "character-model-v1.safetensors").read_bytes()
    Path("runs/verse.safetensors").write_bytes(stored)
    Path("runs/bad.safetensors").write_bytes(stored[:-1] + bytes([stored[-1] ^ 1]))
    model = load_language_model("runs/verse")
    text = model.alphabet[-3:]
    app = open_page(language_model="runs/verse", text=text, temperature="0")
    assert generated(click(app, "Generate")) == "".join(model.generate(text, 80, 0))
    assert "🐈" in problems(choose(app, "text_area", "Text", "🐈"))
    assert widget(app, "text_area", "Text").value == "🐈"
    refusal = problems(choose(app, "selectbox", "Model", "runs/bad"))
    assert "runs/bad" in refusal and str(Path.cwd()) not in refusal
