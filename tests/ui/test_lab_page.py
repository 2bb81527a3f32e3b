import json

import numpy as np
import pytest
from app_support import address, choose, click, figures_of, heatmaps, open_app, play, problems

from tictacformer import ModelConfig, interpret, load, parse_game, predict, save
from tictacformer.formatting import percent, small_percent
from tictacformer.model.transformer import untrained

GAME = parse_game("X0 O4 X1")


def open_tool(tool, **query):
    return open_app("lab", **{"tool": tool, "moves": "X0O4X1", **query})


def amounts(app, title):
    return {int(s): n for s, n in figures_of(app)[title]["board"]["amounts"].items()}


def chart(app, number=0):
    return json.loads(app.get("plotly_chart")[number].proto.spec)["data"]


def test_the_lens_explains_the_reply_at_the_board_s_temperature():
    app, model = play(open_app("lab", temperature="1.5"), 0), load("2-head")
    faced = parse_game("X0")
    assert amounts(app, "After MLP") == pytest.approx(predict(model, faced, 1.5).move_probabilities)
    played = 9 + app.session_state.visit.game.moves[1]
    parts = interpret.attribute(model, faced, played).parts
    assert dict(zip(chart(app)[0]["y"], chart(app)[0]["x"], strict=True)) == pytest.approx(parts)


def test_a_tie_is_said_to_be_one():
    caption = figures_of(open_app("lab", model="by-hand", moves="X6O8", seat="Both"))["After MLP"]
    assert "0, 1, 2, 3, 4, 5, 7 tie" in caption["caption"]


def test_ablations_and_patches_are_the_library_s():
    model, donor = load("2-head"), parse_game("X5 O4 X1")
    app = open_tool("Intervene", to="mean", off="head 9;neuron 3", donor="X5 O4 X1")
    choose(app, "multiselect", "Switch off", ["neuron 3", "head 1 on age 2"])
    changes = [
        interpret.NeuronOff(3, to="mean"),
        interpret.EdgeOff(2, 1),
        interpret.Patch("blocks.0.q", donor),
    ]
    choose(app, "selectbox", "Its last token's activation at", "blocks.0.q")
    expected = predict(model, GAME, hook=interpret.intervene(model, *changes)).logits
    for shown in (heatmaps(app), heatmaps(open_app("lab", **address(app)))):
        np.testing.assert_allclose(shown["Logits"][1], expected, atol=1e-4)
    sweep = interpret.patching_sweep(model, GAME, donor).effects
    np.testing.assert_allclose(shown["Patching sweep"], sweep, atol=1e-5)
    assert "X9" in problems(choose(app, "text_input", "Patch from another game", "X9"))


def test_a_change_is_measured_over_all_positions():
    app = click(open_tool("Intervene", off="head 0"), "Measure these changes")
    before, after = app.table[0].value.iloc[0][["before", "after"]]
    assert after == percent(interpret.rates_with("2-head", interpret.HeadOff(0)).safe) != before


def test_the_probes_read_the_board_and_steer_along_the_pooled_direction():
    app, model = open_tool("Probes", square="2", strength="4.0"), load("2-head")
    probe = interpret.fit_probes(model)["attention"]
    assert app.table[0].value.iloc[1]["untrained model"] == percent(probe.untrained_accuracy, 1)
    hook = interpret.intervene(model, probe.push(2, "empty", "theirs", 4.0))
    pushed = predict(model, GAME, hook=hook).move_probabilities
    assert amounts(app, "Pushed") == pytest.approx(pushed, abs=1e-3)
    effect = interpret.steering_effect(model, probe, 4.0)
    shown = [metric.value for metric in click(app, "Try it on thousands of positions").metric]
    assert shown == [small_percent(effect[kind], 1) for kind in ("probe", "random")]
    app = open_tool("Probes", square=str(GAME.moves[-1]))
    assert amounts(app, "Pushed") != amounts(app, "Before the push")


def test_a_neuron_s_example_becomes_the_position_and_the_neuron_stays():
    app = open_tool("Neurons", neuron="16")
    game, level = interpret.survey_neurons("2-head")[16].by_side["X"].top_games[0]
    app.button("load X 0").click().run()
    assert app.session_state.visit.game == game
    assert heatmaps(app)["Every neuron, in this position"][0, 16] == pytest.approx(level, abs=1e-3)


def test_the_heads_of_the_chosen_block_are_shown():
    save(untrained(ModelConfig(depth=2, width=8, heads=2)), "runs/deep.safetensors")
    app = open_tool("Heads", model="runs/deep", block="1")
    profile = interpret.attention_profile("runs/deep.safetensors", 1)[1].by_side["O"]
    assert app.table[0].value.iloc[3]["on faded moves"] == small_percent(profile.faded, 0)
    assert "Attention map, block 1, head 1" in heatmaps(app)


def test_a_snapshot_becomes_the_model_and_keeps_its_timeline():
    app = open_tool("Over time")
    skills = chart(app)
    click(choose(app, "selectbox", "Training step", 0), "Use as the model")
    assert address(app)["model"] == "2-head@0"
    assert chart(app) == skills
    assert all(curve["y"][0] < curve["y"][-1] for curve in skills)


def test_a_mistake_can_be_put_on_the_board():
    app = open_tool("Mistakes", model="no-MLP", kind="missed block", confidence="50")
    examples = interpret.find_mistakes("no-MLP").examples["missed block"]
    app.button("load mistake 0").click().run()
    assert app.session_state.visit.game == next(m.game for m in examples if m.confidence <= 0.5)


def test_a_tool_that_does_not_apply_says_why():
    assert open_tool("Export").get("download_button")
    for tool, model in [("Export", "no-res"), ("Neurons", "no-MLP"), ("Over time", "by-hand")]:
        app = open_tool(tool, model=model)
        assert app.info and not app.error and not app.get("download_button")
    for model in ("no-MLP", "no-res", "no-pos"):
        assert "Logits by stage" in heatmaps(open_tool("Lens", model=model))
