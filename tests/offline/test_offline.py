"""Writing the offline page. The tests in tests/browser run it."""

import copy
import json
import re
from pathlib import Path

import pytest
import torch
from offline_support import differences
from picture_support import MODELS, SIX
from support import ROOT

from tictacformer import InputError, save
from tictacformer.model.transformer import Attention, Transformer
from tictacformer.offline import open_models, page_html


def taken_apart(file):
    """A page's text without its data, its fitted numbers, and the rest of its data."""
    frame, data, end = re.split(r'id="contents">(.*?)</script>', file.read_text("utf-8"))
    contents = json.loads(data)
    return frame + end, contents["story"].pop("fitted"), contents


def test_the_committed_page_is_what_the_command_writes_in_under_2_mb(cli):
    assert ", ".join(SIX) in cli("page", "--out", "index.html")
    assert Path("index.html").stat().st_size < 2_000_000
    old_frame, old_fitted, old_contents = taken_apart(ROOT / "docs" / "index.html")
    frame, fitted, contents = taken_apart(Path("index.html"))
    stale = [
        *(["the scripts or styles"] if frame != old_frame else []),
        *differences(old_contents, contents, 0),
        *differences(old_fitted, fitted, 0.01),  # A fit depends a little on the processor.
    ]
    assert not stale, "docs/index.html is stale. Run `tictacformer page --out docs/index.html`."


def test_the_command_replaces_only_its_own_page(cli, refused):
    for _ in range(2):
        assert "with 1 model: no-MLP." in cli("page", "--out", "site/index.html", "no-mlp")
    Path("notes.html").write_text("mine")
    assert "--overwrite" in refused("page", "--out", "notes.html")
    assert "no model" in refused("page", "--out", "notes.html", "--overwrite", "3-head")
    assert Path("notes.html").read_text() == "mine"
    assert "Cannot write" in refused("page", "--out", "site", "2-head")


def test_a_model_of_your_own_keeps_its_path_private_and_cannot_pass_for_a_shipped_one(tmp_path):
    paths = [
        f"{tmp_path}/{name}.safetensors" for name in ("a/mine", "b/mine", "runs/2-head", "c/yours")
    ]
    for path in paths:
        save(MODELS["waves"], path)
    names = open_models([*paths, "2-HEAD", paths[0]])
    assert list(names) == ["mine", "b/mine", "runs/2-head", "c/yours", "2-head"]


def test_edited_code_is_refused_with_the_first_tensor_that_differs(monkeypatch, refused):
    forward = Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda *given: forward(*given) * 1.1)
    with pytest.raises(InputError, match=r"cannot play waves: .* blocks\.0\.resid_mid"):
        page_html({"waves": MODELS["waves"]})

    save(MODELS["waves"], "edited.safetensors")
    monkeypatch.setattr(Attention, "forward", forward)
    assert "as it was trained" in refused("page", "--out", "page.html", "edited")
    assert not Path("page.html").exists()


def test_a_replaced_layer_a_hook_and_a_subclass_are_refused():
    class Doubled(Transformer):
        def forward(self, *given):
            return 2 * super().forward(*given)

    replaced, hooked = (copy.deepcopy(MODELS["linear"]) for _ in range(2))
    replaced.ln_final = torch.nn.Identity()
    hooked.embed.register_forward_hook(lambda layer, given, output: output + 1)
    doubled = Doubled(hooked.config)
    for model, reason in [(replaced, "layers"), (hooked, "embed"), (doubled, "logits")]:
        with pytest.raises(InputError, match=f"cannot play mine: .*{reason}"):
            page_html({"mine": model})
