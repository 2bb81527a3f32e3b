"""The page's forward pass, autograd, optimiser and training loop, held equal to PyTorch's."""

import copy
import json

import numpy as np
import pytest
import torch
from model_support import scrambled
from module_support import TO_BASE64, from_base64, module_page, packed_model

from tictacformer import ModelConfig, labelled_batch, load
from tictacformer.data.labels import UNKNOWN, positions_in, token_labels
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.interpret.skills import BLOCKS, LEGAL, WINS, measure_skills
from tictacformer.model.transformer import untrained
from tictacformer.offline.page import _outcomes

FILES = ("autograd", "data", "optimiser", "random", "transformer")
MODULES = ("tensor.js", "story/learner.js", *(f"model/{name}.js" for name in FILES))
FRESH = untrained(ModelConfig(heads=2))
WARMUP_STEPS = 20


@pytest.fixture(scope="module")
def run(browser, tmp_path_factory):
    """Run a function's `body`, in which `model` and `given` are the arguments."""
    with module_page(browser, tmp_path_factory.mktemp("autograd"), *MODULES) as page:
        page.evaluate("given => { window.outcomes = given }", _outcomes())

        def run(body, model=FRESH, **given):
            return page.evaluate(
                f"""async ([packed, json]) => {{
                  const [model, given] = [JSON.parse(packed), JSON.parse(json)];
                  model.weights = web.unpackTensors(model.weights);
                  const toBase64 = {TO_BASE64};
                  {body}
                }}""",
                [packed_model(model), json.dumps(given)],
            )

        yield run


def backward(model, contexts, rows, best):
    logits = model(torch.tensor(contexts)).flatten(0, 1)[rows].log_softmax(1)
    loss = -torch.stack([row[right].logsumexp(0) for row, right in zip(logits, best, strict=True)])
    model.zero_grad()
    loss.mean().backward()
    return loss.mean().item()


def test_the_loss_and_every_gradient_equal_pytorch_s(run):
    model, labelled = scrambled(ModelConfig(heads=2)), labelled_batch(5, seed=3)
    assert (labelled.tokens == 19).any()
    rows = labelled.labelled.flatten().nonzero()[:, 0]
    # Random labels, since a trained model has hardly any gradient on the true ones.
    rng = np.random.default_rng(0)
    best = [rng.choice(20, rng.integers(1, 4), replace=False).tolist() for _ in rows]
    batch = {"contexts": labelled.tokens.tolist(), "rows": rows.tolist(), "best": best}
    found_loss, found = run(
        """const loss = web.nll(web.logitsAt(model, given.contexts, given.rows), given.best);
           return [loss.values[0], toBase64(web.gradientsOf(loss, model.weights))];""",
        model,
        **batch,
    )
    assert found_loss == pytest.approx(backward(model, **batch), rel=1e-4)
    expected = {name: weight.grad for name, weight in model.named_parameters()}
    assert found.keys() == expected.keys()
    # Some gradients are 0 but for rounding: a key's bias shifts all of a query's scores alike.
    rounding = 1e-6 * max(gradient.abs().max().item() for gradient in expected.values())
    for key, gradient in from_base64(found).items():
        error = 1e-3 * expected[key].abs().max().item() + rounding
        np.testing.assert_allclose(gradient, expected[key].flatten(), atol=error, err_msg=key)


def test_the_worker_s_steps_equal_pytorch_s_on_batches_with_the_solver_s_labels(run):
    batches, found = run(
        """const { imports } = JSON.parse(document.querySelector("[type=importmap]").text);
           const worker = new Worker(imports["web/model/worker.js"], { type: "module" });
           worker.postMessage({ model, outcomes, steps: 3, learningRate: 0.1, seed: 5 });
           const last = await new Promise((end) => {
             worker.onmessage = ({ data }) => data.ending === "finished" && end(data);
           });
           const random = web.seededRandom(5);
           const batches = [1, 2, 3].map(() => web.labelledBatch(outcomes, 16, random));
           return [batches, toBase64(last.model.weights)];"""
    )
    model = copy.deepcopy(FRESH)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.8, 0.99), weight_decay=0.01)
    for step, batch in enumerate(batches, 1):
        positions = positions_in(np.array(batch["contexts"])).ravel()
        assert batch["rows"] == np.flatnonzero(positions != UNKNOWN).tolist()
        best = token_labels().best[positions[batch["rows"]]]
        assert batch["best"] == [np.flatnonzero(tokens).tolist() for tokens in best]
        backward(model, **batch)
        optimiser.param_groups[0]["lr"] = 0.1 * step / WARMUP_STEPS
        optimiser.step()
    for name, weight in from_base64(found).items():
        if not name.endswith("key.bias"):  # Adam turns its rounding into a full step.
            expected = model.get_parameter(name).detach().flatten()
            np.testing.assert_allclose(weight, expected, atol=1e-4, err_msg=name)


def test_the_rates_agree_with_python_s_on_a_model_that_errs(run):
    model = load("no-MLP")
    rates, skills = run("return web.rateMeasurer(outcomes)(model)", model), measure_skills(model)
    expected = {"legal": skills[LEGAL], "wins": skills[WINS], "blocks": skills[BLOCKS]}
    expected["safe"] = measure_rates(predictor(model)).safe
    assert rates == pytest.approx(expected, abs=0.06)


def test_a_run_takes_a_new_learning_rate_at_once_and_ends_when_its_numbers_overflow(run):
    ended = run(
        """const learner = new web.Learner(model.config, outcomes, () => {});
           learner.train();
           learner.setLearningRate(1e30);
           return learner.ended;"""
    )
    assert ended["ending"] == "diverged"
