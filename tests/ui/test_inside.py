"""The Inside page: its close-ups, and the source lines beside them."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from app_support import act, address, heatmaps, nodes, open_app, text_of
from picture_support import MODELS, OPTIONS
from support import LONG_GAME, ROOT

from tictacformer import InputError, encode, format_game, parse_game, predict, save
from tictacformer.formatting import whole_percent
from tictacformer.interpret import HeadOff, arithmetic, intervene, trace
from tictacformer.interpret.captions import caption_heads
from tictacformer.interpret.source import excerpt
from tictacformer.model import transformer
from tictacformer.model.transformer import MLP, Attention
from tictacformer.ui.components.boards import attention_board
from tictacformer.ui.components.picture import PARTS, picture
from tictacformer.ui.views.inside.page import CLOSE_UPS


def open_inside(name, **query):
    if name in OPTIONS:
        save(MODELS[name], f"runs/{name}.safetensors")
    return open_app("inside", model=f"runs/{name}" if name in OPTIONS else name, **query)


@pytest.mark.parametrize(
    ("name", "block", "head"), [("2-head", 0, 1), ("rotary", 1, 3), ("waves", 0, 2), ("bare", 2, 0)]
)
def test_the_close_ups_draw_the_model_s_own_tensors(name, block, head):
    view = {"part": "all", "block": str(block), "head": str(head)}
    app = open_inside(name, moves=format_game(LONG_GAME), **view)
    model = MODELS[name]
    cache = model.run_with_cache(torch.tensor([encode(LONG_GAME)]))
    ours = {key.removeprefix(f"blocks.{block}."): tensor[0] for key, tensor in cache.items()}
    activation = {"relu": "ReLU", "gelu": "GELU", "tanh": "tanh"}[model.config.activation]
    expected = {
        "Embedding table": model.embed.weight.detach(),
        "Position table": ours.get("pos_embed"),
        "Into the stream": cache["blocks.0.resid_pre"][0],
        "What it reads": ours["ln1"],
        "Queries, Q": ours["q"][head],
        "Keys, K": ours["k"][head],
        "Values, V": ours["v"][head],
        "Raw scores": ours["scores"][head],
        "Masked and scaled": ours["masked_scores"][head],
        "Attention weights": ours["pattern"][head],
        "M: the causal mask": ours["mask"][0],
        "The head's output": ours["z"][head],
        "Attention output": ours["attn_out"],
        "Before the activation": ours.get("mlp_pre"),
        f"After {activation}": ours.get("mlp_post"),
        "MLP output": ours.get("mlp_out"),
        "Logits": ours["logits"][-1:],
    }
    drawn = heatmaps(app)
    for title, tensor in expected.items():
        if tensor is None:
            assert title not in drawn
        else:
            np.testing.assert_allclose(drawn[title], tensor.numpy(), atol=1e-6, err_msg=title)
    abouts = {node[1].get("data-about") for node in nodes(app)}
    assert f"{address(app)['model']}, block {block}, head {head}" in abouts
    assert "edited" not in text_of(app)


def test_each_part_of_the_picture_opens_a_finding_with_its_formula_and_source_folded():
    app = open_inside("1-head", moves="X5O6")
    file = (ROOT / "model" / "transformer.py").read_text("utf-8").splitlines()
    marks = {"embedding": '"embed"', "position": '"pos_embed"', "scores": '"logits"'}
    assert set(CLOSE_UPS) == set(PARTS)
    for number, part in enumerate(CLOSE_UPS, 1):
        act(app, f"open {part} 0")
        assert address(app).get("part", "tokens") == part
        assert [node[2][:2] for node in nodes(app) if node[0] == "h2"] == [f"{number}."]
        (card,) = (node for node in nodes(app) if node[0] == "section" and node[1]["key"] == part)
        assert card[3][1]["class"] == "inside-finding" and "Try it" in json.dumps(card[4])
        unfolded = json.dumps([child for child in card[2:] if child[0] != "details"])
        assert '"formula"' not in unfolded and "inside-line" not in unfolded
        assert not any("open" in node[1] for node in nodes(app))
        lines = [node for node in nodes(app) if node[1].get("class") == "inside-line"]
        assert lines
        for _, _, line_number, (_, _, code, comment) in lines:
            assert (code + comment[2]).strip() == file[int(line_number[2]) - 1].strip()
        if part in marks:
            assert marks[part] in [line for line in lines if line[0] == "mark"][-1][3][2]


def test_a_picked_number_is_in_the_address_until_the_game_changes():
    app = open_inside("1-head", moves="X5", part="attention")
    act(app, "pick score", 0, 1)
    linked = open_app("inside", **address(app))
    assert "Arithmetic of START looking at X5" in heatmaps(linked)
    assert any("open" in node[1] for node in nodes(linked))
    assert not {"query", "key"} & set(address(act(app, "move 1 to 6")))


def drawn(app, title):
    """The fields of the small board in the figure of this title."""
    (figure,) = (node for node in nodes(app) if node[0] == "figure" and node[2][2][2] == title)
    return figure[3][2][1]


def test_it_explains_the_move_just_made_and_a_reload_keeps_that_position():
    app = act(open_inside("2-head", moves="X0O4", temperature="0", part="scores"), "move 2 to 1")
    assert "How 2-head chose O2. " in text_of(app)
    assert "X0 and X1 made it play 2" in text_of(app)
    logits = predict("2-head", "X0 O4 X1").logits
    assert heatmaps(app)["Logits"][0] == pytest.approx(logits, abs=1e-4)
    warmer = text_of(act(app, "Set the temperature 2.0"))
    assert "drew O2, which had a probability of 100% at temperature 0." in warmer

    reloaded = open_app("inside", **address(app))
    assert heatmaps(reloaded)["Logits"][0] == pytest.approx(logits, abs=1e-4)
    assert "chose" not in text_of(reloaded) and "drew" not in text_of(reloaded)
    other = text_of(act(app, "Model", "1-head"))
    assert "What 1-head would play in the position before O2. That move was made by 2-head" in other
    assert "What 1-head would play next, as X" in text_of(act(app, "Moment next"))


def test_attention_has_a_row_for_each_move_and_a_head_can_be_muted():
    app, game = open_inside("2-head", part="attention"), parse_game("X0 O4 X1")
    seen, rows = trace(MODELS["2-head"], game), [node for node in nodes(app) if node[0] == "tr"]
    token, played, score, weight, value = (cell[2] for cell in rows[3][2:])
    assert (token[2], played) == ("X0", "2 moves back")
    assert float(score) == pytest.approx(seen["blocks.0.masked_scores"][0, -1, 1], abs=0.05)
    assert weight[3] == whole_percent(seen.attention(0)[1])
    assert max(value[2][1]["amounts"].items(), key=lambda item: item[1])[0] == "0"
    assert drawn(app, "Head 1")["amounts"]["4"] == pytest.approx(seen.attention(1)[2], abs=0.05)
    assert "2 moves back, and gathers mostly the opponent's marks" in text_of(app)

    muted = predict("2-head", game, hook=intervene("2-head", HeadOff(0))).top_move
    assert f"changes from square 2 to square {muted}" in text_of(act(app, "Mute head 0 True"))
    assert address(app)["mute"] == "0"
    assert "changes from" not in text_of(act(app, "Mute head 0 False"))


def test_a_reading_that_does_not_hold_is_not_drawn():
    def titles(app):
        return {node[2][2][2] for node in nodes(app) if node[0] == "figure"}

    readings = {"Head 0", "What the probe reads", "Before the MLP"}
    assert readings <= titles(open_inside("2-head", part="all"))
    untrained = open_inside("2-head@0", part="all")
    assert readings & titles(untrained) == {"Before the MLP"}
    for doubt in ("group neither", "do not read as boards", "No probe finds", "no fixed distance"):
        assert doubt in text_of(untrained)
    app = open_inside("no-res", part="mlp")
    assert "no 'before'" in text_of(app) and not readings & titles(app)


def test_by_hand_s_dimensions_heads_and_neurons_have_their_names():
    app = open_inside("by-hand", part="all")
    for label in ("Head 1: their marks", "theirs 0 = 1", "block 0-1-2 = 1", "square 4 = 1"):
        assert label in text_of(app)
    columns = {n[1]["description"]: n[1]["columns"] for n in nodes(app) if n[0] == "heat-map"}
    assert columns["After ReLU, 4 rows by 16 columns"][0] == "win on 0-1-2"
    assert columns["Embedding table, 20 rows by 63 columns"][9] == "X to move"


def test_an_edited_mlp_is_not_called_relu(monkeypatch):
    def gated(self, x, hook):
        before = hook("mlp_pre", self.expand(x))
        return hook("mlp_out", self.contract(hook("mlp_post", before * before.sigmoid())))

    monkeypatch.setattr(MLP, "forward", gated)
    said = text_of(open_inside("1-head", part="mlp"))
    assert "ReLU" not in said and "none of the usual ones" in said


def test_weights_that_are_no_softmax_are_not_said_to_add_up_to_100_percent(monkeypatch):
    claim = "which add up to 100%"
    assert claim in text_of(open_inside("1-head", part="attention"))
    usual = Attention.forward

    def tripled(self, x, mask, hook):
        return usual(self, x, mask, lambda name, t: hook(name, 3 * t if name == "pattern" else t))

    monkeypatch.setattr(Attention, "forward", tripled)
    said = text_of(open_inside("1-head", part="attention"))
    assert claim not in said and "add up to 300%" in said

    (caption,) = caption_heads(MODELS["1-head"])
    assert caption.profile.by_age.sum() == pytest.approx(1)
    seen = trace(MODELS["1-head"], "X4")
    assert f"START {seen.attention()[0]:.0%}" in json.dumps(attention_board(seen))


def test_nothing_is_divided_by_a_temperature_of_0():
    said = text_of(open_inside("1-head", part="scores", temperature="0"))
    assert "takes all" in said
    assert "/ 0" not in said


def test_no_sum_is_offered_for_a_number_that_edited_code_computes_otherwise():
    def doubling(changed):
        hook = lambda name, tensor: tensor * 2 if name.endswith(changed) else tensor  # noqa: E731
        return trace(MODELS["rotary"], LONG_GAME, hook)

    def sums(seen):
        return [
            arithmetic.score_terms(seen, 1, 2, 9, 4) is not None,
            arithmetic.softmax_steps(seen, 1, 2, 9) is not None,
            arithmetic.logit_terms(seen, 3) is not None,
        ]

    assert sums(doubling("nothing")) == [True, True, True]
    assert sums(doubling(".scores")) == [False, True, True]
    assert sums(doubling("masked_scores")) == sums(doubling("pattern")) == [True, False, True]
    assert sums(doubling("logits")) == [True, True, False]


def test_the_picture_says_when_edited_code_contradicts_the_layout(monkeypatch):
    def says(model):
        return json.dumps(picture("mine", model, LONG_GAME, 1.0))

    assert not any("edited" in says(model) for model in MODELS.values())
    with monkeypatch.context() as edit:
        edit.setattr(MODELS["1-head"].block(0), "residual", False)
        assert "resid_mid is not blocks.0.resid_pre + blocks.0.attn_out" in says(MODELS["1-head"])
    monkeypatch.setattr(transformer, "causal_mask", lambda tokens: False)
    assert "reads later moves" in says(MODELS["rotary"])


def test_a_tensor_that_edited_code_does_not_name_costs_only_its_close_up(monkeypatch):
    forward = Attention.forward
    monkeypatch.setattr(Attention, "forward", lambda self, x, mask, hook: forward(self, x, mask))
    app = open_inside("1-head", part="all")
    assert "which the edited model does not name" in text_of(app)
    assert "Logits" in heatmaps(app)


def test_source_lines_follow_an_edit_and_say_that_it_is_not_running_yet():
    path = Path("mine.py").absolute()
    original = (
        "class A:\n"
        "    def forward(self, x):\n"
        "        y = hook(\n"
        '            "q", "#",  # why\n'
        "        )\n"
        "        return y\n"
    )
    path.write_text(original)
    specification = importlib.util.spec_from_file_location("mine", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    found = excerpt(module.A().forward, ["q"])
    assert found.is_running
    assert [line.marked for line in found.lines] == [False, True, True, True, False]
    assert [line.comment for line in found.lines if line.comment] == ["# why"]

    path.write_text("\n\n" + original)
    assert excerpt(module.A.forward).lines[0].number == 4
    path.write_text(original.replace("return y", "return -y"))
    found = excerpt(module.A.forward)
    assert (found.lines[-1].code, found.is_running) == ("    return -y", False)
    for broken, reason in [(original + "(", "cannot be read"), ("", "no longer has A.forward")]:
        path.write_text(broken)
        with pytest.raises(InputError, match=reason):
            excerpt(module.A.forward)
