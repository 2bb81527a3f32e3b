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

from tictacformer import InputError, save, web
from tictacformer.model.transformer import Attention
from tictacformer.offline import open_models, page_html, program
from tictacformer.offline.program_check import check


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
    assert not stale, "docs/index.html is stale. Write it again with `tictacformer page`."


def test_the_command_replaces_a_file_only_when_asked_to_and_able_to(refused):
    Path("notes.html").write_text("mine")
    assert "--overwrite" in refused("page", "--out", "notes.html")
    assert "3-head" in refused("page", "--out", "notes.html", "--overwrite", "3-head")
    assert Path("notes.html").read_text() == "mine"


def test_a_model_of_your_own_keeps_its_path_private_and_cannot_pass_for_a_shipped_one(tmp_path):
    paths = [
        f"{tmp_path}/{name}.safetensors" for name in ("a/mine", "b/mine", "runs/2-head", "c/yours")
    ]
    for path in paths:
        save(MODELS["waves"], path)
    names = open_models([*paths, "2-HEAD", paths[0]])
    assert list(names) == ["mine", "b/mine", "runs/2-head", "c/yours", "2-head"]


def test_a_replaced_layer_and_edited_code_are_refused(monkeypatch):
    replaced = copy.deepcopy(MODELS["linear"])
    replaced.ln_final = torch.nn.Identity()
    with pytest.raises(InputError, match="mine"):
        page_html({"mine": replaced})

    forward = Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda *given: forward(*given) * 1.1)
    with pytest.raises(InputError, match=r"waves: .* blocks\.0\.resid_mid"):
        page_html({"waves": MODELS["waves"]})


def test_no_module_imports_in_a_circle():
    for file in web.FOLDER.rglob("*.js"):
        assert web.import_map(file)["imports"]  # A circle would recurse without end.


def test_the_check_passes_attention_and_names_each_mistake_differently():
    def mix(weights, rows):
        return (torch.as_tensor(weights) @ torch.tensor(rows)).tolist()

    def scores(query, keys):
        return torch.tensor(keys) @ torch.tensor(query)

    check(program.attention)
    mistakes = [
        lambda q, k, v: None,
        lambda q, k, v: v,
        lambda q, k, v: sum(0.5 * value for value in v),
        lambda q, k, v: program.attention(q, k, v)[:3],
        lambda q, k, v: program.attention(q, k, k),
        lambda q, k, v: mix(scores(q, k) / 2, v),
        lambda q, k, v: mix([1 / 3] * 3, v),
        lambda q, k, v: mix((-scores(q, k) / 2).softmax(0), v),
        lambda q, k, v: mix(scores(q, k).softmax(0), v),
        lambda q, k, v: [*program.attention(q, k, v)[:3], 0.0],
    ]
    messages = set()
    for wrong in mistakes:
        with pytest.raises(SystemExit) as stopped:
            check(wrong)
        messages.add(stopped.value.code)
    assert len(messages) == len(mistakes)
