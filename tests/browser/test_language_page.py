import pytest
import torch
from browser_support import SMALL_TEXT, press, serve, settle
from language_support import tiny_gpt2
from playwright.sync_api import expect

from tictacformer.language import load_language_model


def test_typed_text_is_drawn_as_text_and_continued(browser, hub_cache, tmp_path, monkeypatch):
    tiny_gpt2(hub_cache, n_layer=12, n_head=12)
    monkeypatch.setenv("HF_HUB_CACHE", str(hub_cache.parents[2]))
    gpt2, text, problems = load_language_model("gpt2"), "<i>🐈 cat", []
    tokens = gpt2.encode(text)
    cache = gpt2.model.run_with_cache(torch.tensor([tokens]))
    pattern = cache["blocks.2.pattern"][0, 3, -1].numpy()
    phone = {"viewport": {"width": 390, "height": 800}}
    with serve(tmp_path) as (address, _), browser.new_page(**phone) as page:
        page.on("pageerror", problems.append)
        page.goto(f"{address}/language-model?prompt=own&block=2&head=3&temperature=0")
        page.get_by_label("Text", exact=True).fill(text)
        page.keyboard.press("Enter")
        chips = page.get_by_role("group", name="Tokens", exact=True).locator(".chip")
        expect(chips).to_have_count(len(tokens))
        assert chips.all_inner_texts()[:3] == ["<", "i", ">"]
        last, key = len(tokens) - 1, int(pattern.argmax())
        ribbon = page.locator(f'[data-head="3"][data-query="{last}"][data-key="{key}"]')
        assert float(ribbon.get_attribute("data-weight")) == pytest.approx(pattern[key], abs=1e-4)

        press(page, "Generate")
        expect(chips).to_have_count(len(tokens) + 8)
        settle(page)
        shown = page.get_by_label("Text", exact=True).input_value()
        assert shown.rstrip("\ufffd") == text + "".join(gpt2.generate(text, 8, 0))
        assert page.locator(".scene").evaluate_all(SMALL_TEXT) == []
        assert page.locator(".scene").evaluate_all("s => s.every((e) => e.scrollWidth <= 390)")
    assert not problems
