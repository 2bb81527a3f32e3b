import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from app_support import heatmaps, open_app, rerun, set_view, squares, text_of
from support import FINISHED, FIXTURES, LONG_GAME, MID_GAME, ROOT

from tictacformer import (
    FadingGame,
    InputError,
    ModelConfig,
    encode,
    format_game,
    load,
    predict,
    save,
)
from tictacformer.catalogue import add_upload, read_catalogue
from tictacformer.interpret import trace
from tictacformer.model.config import VARIANTS
from tictacformer.model.transformer import untrained
from tictacformer.training.config import TrainConfig
from tictacformer.ui import background
from tictacformer.ui.main import PAGES
from tictacformer.ui.views.lab.page import TOOLS

OWN = "runs/big/model"
MODELS = [*VARIANTS, OWN]
GAMES = [FadingGame(), MID_GAME, LONG_GAME, FINISHED]
SAYS = {
    "play": "is thinking",
    "inside": "7. Unembedding",
    "compare": "What each part is worth",
    "train": "Train your own",
    "lab": "Logit lens",
    "minimax": "Game tree",
    "ultimate": "Your move",
}


@pytest.fixture(autouse=True)
def own_model(own_folder):
    save(untrained(ModelConfig(depth=2, width=48, heads=4)), f"{OWN}.safetensors")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("page", PAGES)
def test_every_page_opens_with_every_model_and_game(page, model):
    app = open_app(page, model=model)
    for game in GAMES:
        app.session_state["visit"].table.load(game)
        assert SAYS[page] in text_of(rerun(app))
        assert app.query_params["model"] in (model, [model])


@pytest.mark.parametrize("model", MODELS)
def test_every_lab_tool_works_or_says_why_not(model):
    reasons = {
        ("no-MLP", "Neurons"): "no MLP",
        ("no-causal", "Export"): "always hides the future",
        ("no-res", "Export"): "residual connections",
        **{(other, "Over time"): "no snapshots" for other in MODELS if other != "2-head"},
    }
    titles = ["Logit lens", "Before and after", "in its head", "excite it", "Head 0"]
    titles += ["over all positions|None:", "After 8,000 steps", "Take it with you"]
    app = open_app("lab", model=model)
    for tool, title in zip(TOOLS, titles, strict=True):
        for game in GAMES:
            app.session_state["visit"].table.load(game)
            shown = text_of(set_view(app, "Tool", tool))
            assert any(part in shown for part in reasons.get((model, tool), title).split("|"))


def test_a_push_is_measured_afresh_for_each_strength():
    app = set_view(open_app("lab"), "Tool", "Probes")
    entry = app.session_state["visit"].entry
    for strength in (2.0, 0.0):
        next(slider for slider in app.slider if slider.label == "Strength").set_value(strength)
        shown = text_of(set_view(app, "measured push", (entry, "owner", "attention", strength)))
        assert "changes its move in" in shown
        assert ("changes its move in 0.0%" in shown) == (strength == 0)


def test_an_intervention_chosen_on_the_page_changes_the_move_shown():
    app = set_view(open_app("lab", moves=format_game(MID_GAME)), "Tool", "Intervene")
    before = text_of(app)
    app.multiselect[0].set_value(["head 0", "head 1"])
    assert "Measure this" in text_of(rerun(app)) != before
    app.text_input("patch_game").set_value("X5 X5")
    assert "Nothing was patched" in text_of(rerun(app))


@pytest.mark.parametrize("game_name", ["Classic", "Fading"])
def test_every_minimax_topic_opens(game_name):
    app = set_view(open_app("minimax", moves=format_game(MID_GAME)), "Game", game_name)
    app.text_input("tree_leaves").set_value("1 2")
    assert "needs 8 leaves" in text_of(rerun(app))
    assert "X is Max" in text_of(set_view(app, "tree source", "Under the board"))
    work = text_of(set_view(app, "Topic", "Count the work"))
    assert ("549,946" in work and "18,297" in work) == (game_name == "Classic")
    assert "X wins in 13" in text_of(set_view(app, "Topic", "Openings"))


@pytest.mark.parametrize(("model", "block", "head"), [("2-head", 0, 1), (OWN, 1, 3)])
def test_inside_draws_the_model_s_own_tensors(model, block, head):
    app = open_app("inside", model=model, moves=format_game(LONG_GAME))
    drawn = heatmaps(set_view(set_view(app, "block", block), "head", head))
    network = load(model)
    cache = network.run_with_cache(torch.tensor([encode(LONG_GAME)]))
    ours = {name.removeprefix(f"blocks.{block}."): tensor[0] for name, tensor in cache.items()}
    expected = {
        "Embedding table": network.embed.weight.detach(),
        "Position table": network.pos_embed.weight.detach(),
        "Into the stream": cache["blocks.0.resid_pre"][0],
        "LayerNorm": ours["ln1"],
        **{name.upper(): ours[name][head] for name in "qkv"},
        "Scores, Q Kᵀ": ours["scores"][head],
        "Masked and scaled": ours["masked_scores"][head],
        "Softmax weights": ours["pattern"][head],
        "M: the causal mask": ours["mask"][0],
        "Mixed values": ours["z"][head],
        "Attention output": ours["attn_out"],
        "Before the activation": ours["mlp_pre"],
        "After ReLU": ours["mlp_post"],
        "MLP output": ours["mlp_out"],
        "Logits": ours["logits"][-1:],
    }
    for title, tensor in expected.items():
        np.testing.assert_allclose(drawn[title], tensor.numpy(), atol=1e-6, err_msg=title)


@pytest.mark.parametrize("page", ["play", "inside"])
@pytest.mark.parametrize("opponent", ["no-MLP", "perfect solver"])
def test_the_scene_prepared_for_a_click_is_the_one_that_the_click_gives(page, opponent):
    app = open_app(page, temperature="2", opponent=opponent)
    visit = app.session_state["visit"]
    for ply in (0, 2, 4):
        prepared = json.loads(app.get("bidi_component")[1].proto.json)["ahead"]
        assert (len(prepared), len(visit.game.moves)) == (9 - ply, ply)
        square = visit.game.legal_moves[-1]
        visit.table.play(square)
        drawn = json.loads(rerun(app).get("bidi_component")[0].proto.json)["tree"]
        assert drawn == prepared[f"move {ply} to {square}"]


def test_the_npz_holds_the_tensors_and_the_weights():
    seen = trace(load("2-head"), MID_GAME)
    stored = np.load(io.BytesIO(seen.to_npz()))
    assert (stored["blocks.0.pattern"] == seen["blocks.0.pattern"]).all()
    assert stored["weights.embed.weight"].shape == (20, 32)


def test_the_board_shows_the_model_s_probabilities_at_the_chosen_temperature():
    shown = {}
    for temperature in (0.2, 2):
        app = open_app(moves="5 6", model="IMITATION/1-head", temperature=str(temperature))
        game, shown[temperature] = MID_GAME.after(2), squares(app)
        chances = predict(load("imitation/1-head"), game, temperature).move_probabilities
        assert all(shown[temperature][s].endswith(f"model {p:.0%}") for s, p in chances.items())
    assert shown[0.2] != shown[2]
    assert shown[2][6] == "Square 6, O, latest move"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"moves": "X5 O5"}, "square 5 is taken"),
        ({"model": "../outside"}, "There is no model '../outside'"),
        ({"model": "outside.safetensors"}, "There is no model"),
        ({"model": "runs/../outside"}, "There is no model"),
        ({"model": "runs/link"}, "There is no model"),
        ({"opponent": "outside"}, "There is no model"),
        ({"model": "runs/empty"}, "it is empty"),
        ({"temperature": "nan"}, "from 0 to 2"),
        ({"temperature": "hot"}, "not a number"),
        ({"seat": "Z"}, "Unknown seat"),
    ],
)
def test_a_bad_link_gets_a_message_and_a_usable_page(query, message):
    shutil.copy(f"{OWN}.safetensors", "outside.safetensors")
    Path("runs/link.safetensors").symlink_to("../outside.safetensors")
    Path("runs/empty.safetensors").touch()
    app = open_app(**query)
    assert message in text_of(app)
    assert (len(squares(app)), app.session_state["visit"].model_name) == (9, "2-head")


def test_bad_files_in_runs_break_no_page():
    shutil.copytree(FIXTURES / "run-v1", "runs/old")
    Path("runs/old/2-head.history.json").write_text("{")
    Path("runs/cut.safetensors").write_bytes(b"12345678901")
    shutil.copy(ROOT / "checkpoints/ultimate/ppo.safetensors", "runs")
    app = open_app("train")
    assert "ppo" not in text_of(app)
    assert "runs/cut.safetensors cannot be opened" in text_of(app)
    assert "is damaged" in text_of(app)
    assert {OWN, "runs/old/2-head"} < set(app.selectbox("model_name").options)


def test_a_model_that_disappears_gives_way_to_the_default():
    app = open_app(model=OWN)
    shutil.rmtree("runs")
    assert "can no longer be opened" in text_of(rerun(app))


def test_an_upload_is_checked_stays_in_its_folder_and_replaces_nothing():
    first, second = (
        Path(f"{p}.safetensors").read_bytes() for p in (OWN, FIXTURES / "run-v1/2-head")
    )
    names = [add_upload("../../<b>x.safetensors", content) for content in (first, first, second)]
    assert names == ["runs/uploads/b-x", "runs/uploads/b-x", "runs/uploads/b-x-2"]
    with pytest.raises(InputError, match=r"^'notes\.txt' cannot be opened"):
        add_upload("notes.txt", b"not a checkpoint")
    assert set(names) < read_catalogue().models.keys()
    assert len(list(Path("runs/uploads").iterdir())) == 2


def test_runs_from_the_app_are_limited_and_stay_under_runs(monkeypatch):
    for name in ("../up", "/abs", "a/b", "", "-x"):
        with pytest.raises(InputError, match="name of up to 40"):
            background.named_run(name, "2-head")
    monkeypatch.setattr(background, "MAX_RUNNING", 1)
    monkeypatch.setattr(background, "_jobs", {})
    background.start(background.named_run("one", "2-head"), TrainConfig(), "cpu")
    try:
        with pytest.raises(InputError, match="at most 1 at once"):
            background.start(background.named_run("two", "2-head"), TrainConfig(), "cpu")
    finally:
        background.stop_all()
