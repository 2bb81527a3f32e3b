import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch
from support import FINISHED, LONG_GAME, MID_GAME, ROOT

from tictacformer import (
    FadingGame,
    InputError,
    ModelConfig,
    encode,
    load,
    parse_game,
    predict,
    solve,
)
from tictacformer.data.generator import generate_games
from tictacformer.interpret import (
    EdgeOff,
    HeadOff,
    NeuronOff,
    Patch,
    PositionsOff,
    Push,
    attention_profile,
    attribute,
    export_gpt2,
    find_mistakes,
    fit_probes,
    intervene,
    learning_timeline,
    logit_lens,
    rates_with,
    steering_effect,
    survey_neurons,
    trace,
)
from tictacformer.interpret.sample import lab_sample
from tictacformer.model.config import PAD, VARIANTS
from tictacformer.model.transformer import untrained


@cache
def model_of(name):
    return untrained(ModelConfig(depth=2, width=48, heads=4)) if name == "deep" else load(name)


every_model = pytest.mark.parametrize("name", [*VARIANTS, "deep"])
every_game = pytest.mark.parametrize("game", [FadingGame(), MID_GAME, LONG_GAME, FINISHED])


def logits(model, *changes, game=MID_GAME):
    return predict(model, game, hook=intervene(model, *changes)).logits


@every_model
@every_game
def test_the_lens_ends_at_the_logits_and_the_parts_add_up_to_them(name, game):
    model = model_of(name)
    expected = predict(model, game).logits
    assert list(logit_lens(model, game).values())[-1].logits == pytest.approx(expected, abs=1e-3)
    for token in (0, 13, 19):
        split = attribute(model, game, token)
        assert sum(split.parts.values()) == pytest.approx(expected[token], abs=2e-3)
        for amounts, part in ((split.by_move, "head"), (split.by_neuron, "MLP")):
            total = sum(amount for key, amount in split.parts.items() if part in key)
            assert amounts.sum() == pytest.approx(total, abs=1e-3)


def test_the_arithmetic_on_show_adds_up():
    seen = trace(model_of("2-head"), LONG_GAME)
    assert seen.score_terms(0, 1, 9, 4)[2].sum() == pytest.approx(
        seen["blocks.0.scores"][1, 9, 4], abs=1e-4
    )
    assert seen.logit_terms(7)[2].sum() == pytest.approx(seen["logits"][-1, 7], abs=1e-3)
    present, faded = seen.by_square(seen.attention(0))
    assert set(present) == set(LONG_GAME.marks)
    assert sum(present.values()) + sum(faded.values()) == pytest.approx(1)


def test_the_two_masks_are_told_apart():
    causal, blind = (trace(model_of(name), MID_GAME).masks() for name in ("1-head", "no-causal"))
    assert np.isinf(causal["causal"]).sum() == 120
    assert not np.isinf(blind["causal"]).any()
    assert np.isinf(blind["padding"][0]).tolist() == [False] * 7 + [True] * 9


@pytest.mark.parametrize(
    ("change", "weights"),
    [
        (HeadOff(1), lambda model: model.block(0).attention.output.weight[:, 16:]),
        (NeuronOff(9), lambda model: model.block(0).mlp.contract.weight[:, 9]),
        (PositionsOff(), lambda model: model.pos_embed.weight),
    ],
)
def test_switching_off_equals_zeroing_the_weights(change, weights):
    model, edited = model_of("2-head"), load("2-head")
    with torch.no_grad():
        weights(edited).zero_()
    assert logits(model, change) == pytest.approx(logits(edited), abs=1e-3)
    assert logits(model, change) != pytest.approx(logits(model), abs=1e-3)


def test_hiding_an_edge_moves_its_weight_to_the_others():
    model = model_of("2-head")
    before, after = (
        trace(model, MID_GAME, intervene(model, *c)) for c in ((), (EdgeOff(2, head=0),))
    )
    expected = before.attention(0).copy()
    expected[-3] = 0
    assert after.attention(0) == pytest.approx(expected / expected.sum(), abs=1e-6)
    assert (after.attention(1) == before.attention(1)).all()
    assert np.isfinite(logits(model, EdgeOff(0), game=FadingGame())).all()


@every_model
def test_patching_the_final_stream_gives_the_other_game_s_logits(name):
    model = model_of(name)
    patch = Patch(f"blocks.{model.config.depth - 1}.resid_post", LONG_GAME)
    assert logits(model, patch) == pytest.approx(logits(model, game=LONG_GAME), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("no-MLP", NeuronOff(0), "no MLP"),
        ("no-pos", PositionsOff(), "no positional encoding"),
        ("1-head", HeadOff(1), "head must be"),
        ("1-head", HeadOff(0, block=1), "block must be"),
        ("no-MLP", Patch("blocks.0.mlp_out", MID_GAME), "Unknown activation"),
        ("1-head", Push("ln_final", (1.0,)), "vector of 32"),
    ],
)
def test_an_intervention_that_does_not_apply_says_why(name, change, reason):
    with pytest.raises(InputError, match=reason):
        intervene(model_of(name), change)


def test_an_intervention_is_measured_over_all_positions():
    model = model_of("2-head")
    assert rates_with(model, HeadOff(0)).safe < 0.9 < rates_with(model).safe


def test_probes_beat_the_untrained_model_and_their_direction_moves_the_reading():
    model = model_of("2-head")
    probes = fit_probes(model)
    probe = probes["attention"]
    assert probe.accuracy > probe.untrained_accuracy + 0.1 > probe.guess_accuracy + 0.2
    assert probes["embedding"].accuracy < 0.5  # It knows only the last move.
    assert probe.truth(parse_game("X0 O1"))[:3] == ["mine", "theirs", "empty"]
    assert probes["embedding"].decode(model, MID_GAME)[8] == "theirs"
    gain = (probe.weight[7, 2] - probe.weight[7, 0]) @ probe.push(7, "empty", "mine").vector
    assert gain > 0
    assert steering_effect(model, probe, 0) == {"probe": 0, "random": 0}
    assert steering_effect(model, probe, 2)["probe"] > 0.2


def test_the_solver_s_facts_are_true_of_the_sampled_games():
    sample = lab_sample()
    facts = sample.facts()
    for row, game in ((row, sample.games[row]) for row in range(300)):
        wins = [s for s in game.legal_moves if game.play(s).winner]
        assert [s for s in range(9) if facts[f"a win on square {s}"][row]] == wins
        assert {s for s in range(9) if facts[f"square {s} is about to fade"][row]} == set(
            game.fading_squares
        )
        assert [s for s in range(9) if facts[f"square {s} is mine"][row]] == [
            s for s in range(9) if game.board[s] == game.to_move
        ]


def test_a_neuron_s_top_games_and_correlations_are_its_own():
    model, sample = model_of("2-head"), lab_sample()
    neuron = survey_neurons(model)[5]

    def activation(game):
        return trace(model, game)["blocks.0.mlp_post"][-1, 5]

    assert [activation(game) for game, _ in neuron.top_games] == pytest.approx(
        [value for _, value in neuron.top_games], abs=1e-3
    )
    fact, strength = next(iter(neuron.correlations.items()))
    some = [activation(sample.games[row]) for row in range(1000)]
    assert np.corrcoef(some, sample.facts()[fact][:1000])[0, 1] == pytest.approx(strength, abs=0.1)
    with pytest.raises(InputError, match="no MLP"):
        survey_neurons(model_of("no-MLP"))


def test_only_a_head_with_positions_can_ignore_faded_moves():
    for profile in attention_profile(model_of("2-head")):
        assert profile.mine + profile.theirs + profile.faded == pytest.approx(1)
        assert profile.faded < 0.02
    assert attention_profile(model_of("no-pos"))[0].faded > 0.3


def test_mistakes_are_real_and_of_their_kind():
    model = model_of("no-MLP")
    found = find_mistakes(model, limit=10)
    for kind, examples in found.examples.items():
        assert [m.confidence for m in examples] == sorted(
            (m.confidence for m in examples), reverse=True
        )
        for mistake in examples:
            verdict, square = solve(mistake.game), mistake.token % 9
            assert predict(model, mistake.game).top_token == mistake.token
            assert (square in verdict.safe) == (kind == "not the best")
            assert (kind == "missed win") <= (verdict.outcome.plies == 1)
            assert kind != "missed block" or verdict.moves[square].plies == 2
    assert min(found.counts.values()) > 0


def test_skills_appear_over_the_shipped_snapshots():
    moments = learning_timeline("2-head")
    assert max(moments[0].skills.values()) < 0.3
    assert min(moments[-1].skills.values()) > 0.99
    with pytest.raises(InputError, match="no snapshots"):
        learning_timeline("no-pos")


@pytest.mark.parametrize("name", ["1-head", "2-head", "no-pos", "no-MLP", "deep"])
def test_gpt2_gives_our_logits(name):
    from transformers import GPT2LMHeadModel

    model, tokens = model_of(name), torch.from_numpy(generate_games(500).last_windows()).long()
    theirs = GPT2LMHeadModel.from_pretrained(export_gpt2(model, "gpt2"))
    with torch.no_grad():
        difference = theirs(tokens, attention_mask=tokens != PAD).logits - model(tokens)
    assert difference[tokens != PAD].abs().max() < 1e-4


def test_the_exported_tokenizer_gives_our_tokens():
    from transformers import AutoTokenizer

    from tictacformer import format_game

    tokenizer = AutoTokenizer.from_pretrained(export_gpt2(model_of("2-head"), "gpt2"))
    assert len(tokenizer) == 20
    for game in (MID_GAME, LONG_GAME):
        assert tokenizer(f"START {format_game(game)}", truncation=True)["input_ids"] == encode(game)


def test_the_findings_page_quotes_what_its_script_prints():
    script = [sys.executable, ROOT / "examples" / "findings.py"]
    printed = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    page = (ROOT / "docs" / "findings.md").read_text("utf-8")
    number = re.compile(r"-?\d+\.\d+")
    quoted = "\n".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL))
    assert number.sub("#", printed).split() == number.sub("#", quoted).split()
    ours, theirs = ([float(n) for n in number.findall(text)] for text in (printed, quoted))
    assert ours == pytest.approx(theirs, rel=0.05, abs=0.05)  # Fitted probes vary by processor.
