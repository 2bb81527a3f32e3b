"""The page's forward pass, autograd, optimiser and trainer, held equal to PyTorch's."""

import copy
import json

import numpy as np
import pytest
import torch
from model_support import scrambled
from module_support import TO_BASE64, from_base64, module_page, packed_model, write_page
from picture_support import MODELS

from tictacformer import ModelConfig, labelled_batch, load
from tictacformer.data.labels import UNKNOWN, positions_in, token_labels
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.interpret.skills import BLOCKS, LEGAL, WINS, measure_skills
from tictacformer.model.transformer import untrained
from tictacformer.offline.page import _outcomes

FILES = ("autograd", "data", "optimiser", "random", "trainer", "transformer")
MODULES = ("tensor.js", *(f"model/{name}.js" for name in FILES))
ALL_MODELS = MODELS | {"gelu-tanh": scrambled(ModelConfig(width=6, activation="gelu-tanh"))}
FRESH = untrained(ModelConfig(heads=2))
WARMUP_STEPS = 20
ADAMW = {"betas": (0.8, 0.99), "weight_decay": 0.01}
UNPACK = """(json) => {
  const { config, weights } = JSON.parse(json);
  return { config, weights: web.unpackTensors(weights) };
}"""


@pytest.fixture(scope="module")
def run(browser, tmp_path_factory):
    """Run a function's `body`, in which `model` and `given` are the arguments."""
    with module_page(browser, tmp_path_factory.mktemp("autograd"), *MODULES) as page:
        page.evaluate("given => { window.outcomes = given }", _outcomes())

        def run(body, model=FRESH, **given):
            return page.evaluate(
                f"""async ([packed, json]) => {{
                  const [model, given] = [({UNPACK})(packed), JSON.parse(json)];
                  const toBase64 = {TO_BASE64};
                  {body}
                }}""",
                [packed_model(model), json.dumps(given)],
            )

        yield run


def loss_and_gradients(model, contexts, rows, best):
    logits = model(torch.tensor(contexts)).flatten(0, 1)[rows].log_softmax(1)
    loss = -torch.stack([row[right].logsumexp(0) for row, right in zip(logits, best, strict=True)])
    names, weights = zip(*model.named_parameters(), strict=True)
    return loss.mean().item(), dict(
        zip(names, torch.autograd.grad(loss.mean(), weights), strict=True)
    )


@pytest.mark.parametrize("name", ALL_MODELS)
def test_the_loss_and_every_gradient_equal_pytorch_s(run, name):
    labelled = labelled_batch(5, seed=3)
    assert (labelled.tokens == 19).any()
    rows = labelled.labelled.flatten().nonzero()[:, 0]
    # Random labels, since a trained model has hardly any gradient on the true ones.
    rng = np.random.default_rng(0)
    best = [rng.choice(20, rng.integers(1, 4), replace=False).tolist() for _ in rows]
    batch = {"contexts": labelled.tokens.tolist(), "rows": rows.tolist(), "best": best}
    found_loss, found = run(
        """const loss = web.nll(web.logitsAt(model, given.contexts, given.rows), given.best);
           return [loss.values[0], toBase64(web.gradientsOf(loss, model.weights))];""",
        ALL_MODELS[name],
        **batch,
    )
    loss, expected = loss_and_gradients(ALL_MODELS[name], **batch)
    assert found_loss == pytest.approx(loss, rel=1e-4)
    assert found.keys() == expected.keys()
    # Some gradients are 0 but for rounding: a key's bias shifts all of a query's scores alike.
    rounding = 1e-6 * max(gradient.abs().max().item() for gradient in expected.values())
    for key, gradient in from_base64(found).items():
        error = 1e-3 * expected[key].abs().max().item() + rounding
        np.testing.assert_allclose(gradient, expected[key].flatten(), atol=error, err_msg=key)


def test_adamw_s_steps_equal_pytorch_s(run):
    model, generator = copy.deepcopy(ALL_MODELS["gelu-tanh"]), torch.Generator().manual_seed(0)
    weights = dict(model.named_parameters())
    steps = [
        {name: torch.randn(weight.shape, generator=generator) for name, weight in weights.items()}
        for _ in range(3)
    ]
    found = run(
        """const optimiser = new web.AdamW(model.weights);
           for (const gradients of given.steps) optimiser.step(gradients, 0.1);
           return toBase64(model.weights);""",
        model,
        steps=[{name: g.flatten().tolist() for name, g in step.items()} for step in steps],
    )
    optimiser = torch.optim.AdamW(weights.values(), 0.1, **ADAMW)
    for gradients in steps:
        for name, weight in weights.items():
            weight.grad = gradients[name]
        optimiser.step()
    for name, weight in from_base64(found).items():
        np.testing.assert_allclose(weight, weights[name].detach().flatten(), atol=1e-6)


def test_the_worker_s_step_equals_pytorch_s_on_a_batch_with_the_solver_s_labels(run):
    batch, found = run(
        """const { done } = web.train({ model, outcomes, steps: 1, learningRate: 3, seed: 5 });
           const batch = web.labelledBatch(outcomes, 16, web.seededRandom(5));
           return [batch, toBase64((await done).model.weights)];"""
    )
    contexts = np.array(batch["contexts"])
    assert 0 < (contexts[:, 0] == 18).sum() < len(contexts)
    positions = positions_in(contexts).ravel()
    assert batch["rows"] == np.flatnonzero(positions != UNKNOWN).tolist()
    best = token_labels().best[positions[batch["rows"]]]
    assert batch["best"] == [np.flatnonzero(tokens).tolist() for tokens in best]

    model = copy.deepcopy(FRESH)
    _, gradients = loss_and_gradients(model, **batch)
    for name, weight in model.named_parameters():
        weight.grad = gradients[name]
    torch.optim.AdamW(model.parameters(), 3 / WARMUP_STEPS, **ADAMW).step()
    for name, weight in from_base64(found).items():
        clear = gradients[name].flatten().abs() > 1e-6  # Adam turns rounding into a full step.
        expected = model.get_parameter(name).detach().flatten()
        np.testing.assert_allclose(weight[clear.numpy()], expected[clear], atol=1e-4, err_msg=name)


def test_a_hook_mutes_a_head_overrides_a_score_and_drops_positions_as_in_python(run):
    def hook(name, tensor):
        tensor = tensor.clone()
        if name == "blocks.0.masked_scores":
            tensor[0, 0, 3, 1] = 5
        if name == "blocks.0.z":
            tensor[0, 1] = 0
        return tensor * (name != "pos_embed")

    model, contexts = MODELS["2-head"], [[18, 0, 13, 1], [18]]
    hooked, batched = run(
        """const [tokens] = given.contexts;
           const { logits } = web.runWithCache(model, tokens, {
             "blocks.0.masked_scores": (scores) => (web.rowOf(scores, 0, 3)[1] = 5),
             "blocks.0.z": (z) => tokens.forEach((_, at) => web.rowOf(z, 1, at).fill(0)),
             pos_embed: ({ values }) => values.fill(0),
           });
           const batched = web.nextLogits(model, given.contexts).map((row) => [...row]);
           return [web.nested(logits), batched];""",
        model,
        contexts=contexts,
    )
    with torch.no_grad():
        np.testing.assert_allclose(hooked, model(torch.tensor(contexts[:1]), hook)[0], atol=1e-3)
        expected = [model(torch.tensor([tokens]))[0, -1] for tokens in contexts]
    np.testing.assert_allclose(batched, torch.stack(expected), atol=1e-3)


@pytest.mark.parametrize("name", ["2-head", "rotary", "waves", "bare"])
def test_an_untrained_model_has_python_s_weights_but_for_larger_queries_and_keys(run, name):
    found = from_base64(run("return toBase64(web.untrained(model.config).weights)", MODELS[name]))
    expected = untrained(MODELS[name].config).state_dict()
    assert found.keys() == expected.keys()
    for key, weight in expected.items():
        assert found[key].size == weight.numel()
        size = weight.square().mean().sqrt().item() * (5 if "query" in key or "key" in key else 1)
        assert np.sqrt(np.square(found[key]).mean()) == pytest.approx(size, rel=0.3), key


def test_the_rates_agree_with_python_s_on_a_model_that_errs(run):
    model = load("no-MLP")
    rates, skills = run("return web.rateMeasurer(outcomes)(model)", model), measure_skills(model)
    expected = {"legal": skills[LEGAL], "wins": skills[WINS], "blocks": skills[BLOCKS]}
    expected["safe"] = measure_rates(predictor(model)).safe
    assert rates == pytest.approx(expected, abs=0.06)


def test_training_lowers_the_loss_can_be_stopped_and_breaks_at_a_high_learning_rate(run):
    def train(**settings):
        return run(
            """const reports = [];
               const run = web.train({ model, outcomes, ...given, onProgress(report) {
                 reports.push({ ...report, model: null });
                 if (!given.steps) run.stop();
               } });
               await run.done;
               return reports;""",
            **settings,
        )

    first, *_, last = train(steps=40)
    assert (first["step"], last["step"], last["ending"]) == (0, 40, "finished")
    assert last["loss"] < 0.9 * first["loss"]
    assert last["rates"]["legal"] > first["rates"]["legal"]
    stopped = train()[-1]
    assert stopped["ending"] == "stopped" and stopped["step"] < run("return web.STEPS")
    assert train(steps=10, learningRate=30)[-1]["loss"] > 3 * first["loss"]
    assert train(steps=10, learningRate=1e30)[-1]["ending"] == "diverged"


def test_firefox_trains_in_a_worker_from_a_file(firefox, tmp_path):
    firefox.navigate(write_page(tmp_path, *MODULES))
    ending = firefox.execute_async_script(
        f"""const [packed, outcomes, resolve] = arguments;
            loaded.then(() => web.train({{ model: ({UNPACK})(packed), outcomes, steps: 2 }}).done)
              .then(({{ ending, step }}) => resolve([ending, step]), resolve);""",
        [packed_model(FRESH), _outcomes()],
        sandbox=None,
        script_timeout=120_000,
    )
    assert ending == ["finished", 2]
