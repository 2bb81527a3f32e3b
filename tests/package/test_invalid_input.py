"""Invalid input, across the whole public interface: each works, or raises InputError."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import tictacformer
from tictacformer import InputError, interpret, ultimate

PUBLIC = {
    name: getattr(package, name)
    for package in (tictacformer, interpret, ultimate)
    for name in package.__all__
}

# A right call of everything. Each {argument} in turn is replaced by each wrong value.
CALLS = """
FadingGame({(5, 6)})
ClassicGame({(5, 6)})
game.play({4})
game.after({1})
parse_game({"X5"}, {"classic"})
format_game({game})
solve({game})
encode({game})
read_games({"games.txt"}, {False}, columns={"1-"}, skip_bad={True})
generate_games({2}, {0}, random_moves={0.5}, max_moves={9})
labelled_batch({2}, {0}, among={[0]})
ModelConfig(depth={1}, width={32}, heads={1}, positions={True}, causal={True}, mlp={True})
ModelConfig(residual={True}, mlp_width={8}, activation={"gelu"}, norm={"after"})
Transformer({ModelConfig()})
model({tokens}, {hook})
model.run_with_cache({tokens}, {hook})
load({"2-head"}, into={model})
save({model}, {Path("m.safetensors")}, {dict(seed=1)})
predict({model}, {game}, {0.5}, {hook})
predict(model, game).sample({np.random.default_rng(0)})
certify({model}, {hook})
evaluate({model}, {0})
prove({model})
TrainConfig(variant={"2-head"}, recipe={"solver"}, preset={"quick"}, seed={0}, steps={1})
TrainConfig(depth={1}, width={32}, heads={1}, mlp_width={8}, data={Path("g")}, holdout={0.2})
TrainConfig(activation={"gelu"}, positions={"rotary"}, norm={"after"}, without={["mlp"]})
TrainConfig(name={"mine"}, optimiser={"soap"}, learning_rate={0.1}, batch={64})
train({"2-head"}, {Path("runs")}, model={model}, device={"cpu"}, steps={1})
train("2-head", steps=1, resume={False}, overwrite={False}, progress={False})
trace({model}, {game}, {hook})
trace(model, game).attention({0}, {0})
gradients({model}, {game}, {4}, {hook})
logit_lens({model}, {game}, {1.0})
attribute({model}, {game}, {4})
explain({model}, {game}, {None})
intervene({model}, {HeadOff(0)})
intervene(model, HeadOff({0}, {0}))
intervene(model, NeuronOff({0}, {0}))
intervene(model, EdgeOff({1}, {0}, {0}))
intervene(model, Patch({"blocks.0.attn_out"}, {game}))
intervene(model, Push({"blocks.0.attn_out"}, {[0.0] * 32}))
intervene(model, HeadOff(0, to={"zero"}), NeuronOff(0, to={"zero"}), PositionsOff(to={"zero"}))
intervene(model, Patch("blocks.0.z", game, head={0}, place={-1}))
patching_sweep({model}, {game}, {"X4 O0"}, by={"head"})
labelled_positions({10}, {0})
labelled_positions(10).split({0.5}, {0})
activations({model}, {[game]}, {"ln_final"}, hook={hook}, every_place={True})
rates_with({model}, {PositionsOff()}, history={"short"})
measure_skills({model}, {HeadOff(0)})
fit_probes({model}, {"age"}, by_side={True})
steering_effect({model}, {probe}, {1.0})
probe.push({4}, {"empty"}, {"mine"}, {1.0}, side={"X"})
probe.decode({model}, {game})
survey_neurons({model}, {0})
attention_profile({model}, {0})
find_mistakes({model}, {"short"}, limit={5}, seed={0})
learning_timeline({"2-head"})
seen_and_unseen({"2-head"})
fit_circuit({model})
check_circuit({circuit}, "attention")
neuron_groups({circuit})
export_gpt2({model}, {Path("out")})
UltimateGame({(40,)})
UltimateGame().play({40})
UltimateGame((40,)).after({1})
load_agent({"dqn"})
agent.choose({[40]}, {2})
agent.search({UltimateGame()}, {2})
agent.opinion({UltimateGame()})
agent.x_leads({UltimateGame()})
hold_tournament({dict(a=agent, b=agent)}, {1}, {0})
""".strip().splitlines()
WRONG = ["object()", "1j", "float('nan')", "np.ones((2, 3, 4))", "[object()]", "'no\\0such'"]
# Other tests make these right calls.
SLOW = (
    r"evaluate|prove|train|rates|measure|fit|steering|survey|attention|find|learning|seen|.*circuit"
)

# What people type, and what they mean by it.
SAME = """
predict(model, [5, 6], np.float32(0.5)).top_move == predict(model, game, 0.5).top_move
game.play(np.int64(4)) == game.play(torch.tensor(4)) == game.play(4.0)
load("2-HEAD").config == ModelConfig(heads=np.int64(2), causal=np.True_, positions=np.True_)
TrainConfig(seed=np.int64(1), holdout=np.float32(0.5)) == TrainConfig(seed=1, holdout=0.5)
labelled_batch(np.int64(2), torch.tensor(1)).tokens.equal(labelled_batch(2, 1).tokens)
model(tokens.int()).equal(model(tokens))
trace("2-head", "X5 O6").tokens == trace(model, game).tokens
list(gradients("2-head", "X5 O6", np.int64(4))) == list(gradients(model, game, 4))
attribute("2-head", "X5 O6", np.int64(4)).parts == attribute(model, game, 4).parts
changed(NeuronOff(np.argmax([0, 1]))) == changed(NeuronOff(1))
changed(EdgeOff(np.int64(1), np.int64(0))) == changed(EdgeOff(1, 0))
changed(Patch("ln_final", "X4 O0")) == changed(Patch("ln_final", parse_game("X4 O0")))
changed(Push("ln_final", torch.ones(32))) == changed(Push("ln_final", (1.0,) * 32))
probe.decode("2-head", "X5 O6") == probe.decode(model, game)
agent.choose(np.array([40, 36])) == agent.choose(UltimateGame([40, 36]))
UltimateGame().play(np.int64(40)) == UltimateGame(torch.tensor([40]))
agent.opinion([40]).move == agent.choose([40])
""".strip().splitlines()

REFUSED = """
solve(UltimateGame())
predict(game, model)
predict(model, ClassicGame())
predict(model, tokens)
predict(model, game, -1)
predict(model, game, hook=HeadOff(0))
predict(agent, game)
predict(torch.nn.Identity(), game)
encode(ClassicGame((5,)))
model([18, 5])
model(tokens[0])
model(tokens.float())
model(tokens + 2)
model(tokens.repeat(1, 6))
Transformer("2-head")
ModelConfig(causal="False")
load(model)
load("champion")
load_agent("2-head")
save("m.safetensors", model)
save(model.state_dict(), "m.safetensors")
save(model, ".")
certify(Transformer)
train(model)
train("2-head", epochs=3)
TrainConfig(steps=1e3 + 0.5)
labelled_batch(0)
trace(model, game).attention(2)
trace(torch.nn.Identity(), game)
attribute(model, game, 20)
intervene(HeadOff(0))
intervene(model, HeadOff)
intervene(model, HeadOff(2))
intervene(model, Patch("attn_out", game))
rates_with(model, "long")
steering_effect(model, dict(attention=probe))
learning_timeline(model)
survey_neurons("no-MLP")
check_circuit(model, "attention")
UltimateGame((40, 40))
UltimateGame().play(81)
agent.choose(game)
agent.choose([40], -1)
hold_tournament([])
hold_tournament(dict(a=agent, b=model))
""".strip().splitlines()


@pytest.fixture(scope="module")
def names():
    model, game = tictacformer.load("2-head"), tictacformer.FadingGame((5, 6))

    def changed(change):
        hook = interpret.intervene(model, change)
        return tictacformer.predict(model, game, hook=hook).logits.tolist()

    # Fitting a real probe takes seconds, and any weights will do.
    weight = np.random.default_rng(0).normal(size=(9, 3, 32)).astype(np.float32)
    scores = dict.fromkeys(("accuracy", "untrained_accuracy", "guess_accuracy", "pooled_accuracy"))
    probe = interpret.probes.Probe(
        "blocks.0.resid_mid",
        "owner",
        weight,
        weight[..., 0],
        weight,
        classes=("empty", "theirs", "mine"),
        **scores,
    )
    return {
        **globals(),
        **PUBLIC,
        "model": model,
        "game": game,
        "tokens": torch.tensor([tictacformer.encode(game)]),
        "hook": lambda _, tensor: tensor,
        "agent": ultimate.load_agent("dqn"),
        "probe": probe,
        "changed": changed,
    }


def outcome(code, names):
    try:
        eval(code, dict(names))
    except InputError:
        return "refused"
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:120]
    return "accepted"


@pytest.mark.parametrize("call", CALLS)
def test_a_wrong_value_in_any_argument_is_refused(call, names):
    parts = re.split("[{}]", call)
    calls = [
        "".join([*parts[:at], wrong, *parts[at + 1 :]])
        for at in range(1, len(parts), 2)
        for wrong in WRONG
    ]
    outcomes = {call: outcome(call, names) for call in calls}
    assert {call: said for call, said in outcomes.items() if said != "refused"} == {}
    assert not any(path.suffix != ".lock" for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize("call", [call for call in CALLS if not re.match(SLOW, call)])
def test_the_right_call_is_accepted(call, names):
    Path("games.txt").write_text("X5 O6")
    assert outcome(re.sub("[{}]", "", call), names) == "accepted"


@pytest.mark.parametrize("code", SAME)
def test_what_is_clear_just_works(code, names):
    assert eval(code, dict(names))


@pytest.mark.parametrize("code", REFUSED)
def test_a_mix_up_is_refused(code, names):
    assert outcome(code, names) == "refused"


def test_the_calls_cover_every_public_function():
    called = set(re.findall(r"(\w+)\(", "\n".join(CALLS)))
    assert {name for name, value in PUBLIC.items() if inspect.isfunction(value)} <= called
