import inspect
import json
from ast import parse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from model_support import default_dtype
from support import FIXTURES
from test_proof_bounds import every_context
from torch import nn

from tictacformer import InputError, ModelConfig, encode, load, parse_game, predict, save, solve
from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.model import transformer
from tictacformer.model.config import PAD
from tictacformer.model.transformer import Transformer, untrained
from tictacformer.proof import prover, record, repair, search, standard
from tictacformer.proof.network import Network
from tictacformer.proof.prover import extend, prove
from tictacformer.proof.record import Proof
from tictacformer.proof.regions import CONTEXT_COUNT, GROUPS, Group
from tictacformer.proof.search import BEST, CLAIMS, margins_of, right_tokens
from tictacformer.storage.checkpoint import locate, read_info

NOTHING_YET = Proof("", rounding=0.001, families=0, windows=0, weakest={})


@pytest.fixture
def small_world(monkeypatch):
    """A game with so few contexts that a whole proof takes a moment."""
    groups = (*GROUPS[:19], Group(8, 13))
    count = sum(group.regions().context_count for group in groups)
    for module in (prover, record, repair):
        monkeypatch.setattr(module, "GROUPS", groups)
        monkeypatch.setattr(module, "CONTEXT_COUNT", count, raising=False)
    return count


def with_raised_logit(token, amount):
    model = load("2-head")
    change = torch.linalg.pinv(model.unembed.weight.detach().double())[:, token] * amount
    model.ln_final.bias.data += change.float()
    return model


def test_a_planted_error_that_few_contexts_show_is_found():
    regions, model = Group(16, 13).regions()[::1500], load("2-head")
    contexts, _ = every_context(regions)
    logits = Network(model).logits(contexts).numpy()
    margins = margins_of(logits, contexts.positions)
    before = extend(NOTHING_YET, model, Network(model), regions)
    assert before.windows == len(contexts) > 30_000
    assert [before.weakest[c].margin for c in CLAIMS] == pytest.approx(margins.min(0), abs=2e-6)
    assert before.counterexample is None

    row = margins[:, BEST].argmin()
    contender = np.where(right_tokens(contexts.positions)[row, BEST], -np.inf, logits[row]).argmax()
    planted = with_raised_logit(contender, margins[row, BEST] + 0.00005)
    errors = margins_of(Network(planted).logits(contexts).numpy(), contexts.positions)[:, BEST] < 0
    assert 0 < errors.mean() < 0.002
    example = extend(NOTHING_YET, planted, Network(planted), regions).counterexample
    game = parse_game(example.moves)
    assert example.wrong
    assert encode(game) in contexts.tokens[errors].tolist()
    assert predict(planted, game).top_token == contender == TOKEN_NAMES.index(example.token)
    assert contender % 9 not in solve(game).best


def test_the_stored_proofs_are_of_the_shipped_weights_and_one_comes_out_again():
    for name in ("1-head", "2-head"):
        stored = Proof.read(locate(name).with_suffix(".proof.json"))
        assert stored.sha256 == record.weights_hash(load(name)) and stored.safe and stored.best
    again = prove("2-head")
    assert again.safe and again.best and again.windows == CONTEXT_COUNT
    assert again.as_json()["least_margin"] == pytest.approx(stored.as_json()["least_margin"], 1e-4)
    assert Proof.read(FIXTURES / "proof-v1.json").best


def test_the_command_proves_and_keeps_its_result(cli, small_world):
    printed = json.loads(cli("prove", "2-head", "--json", "--out", "result.json"))
    assert (printed["safe"], printed["best"], printed["counterexample"]) == (True, True, None)
    assert printed["windows"] == small_world
    assert Proof.read(Path("result.json")).as_json()["least_margin"] == printed["least_margin"]
    assert not list(Path("runs").iterdir())
    assert f"{small_world:,}" in cli("prove", "2-head", "--out", "result.json", "--overwrite")


def test_a_weak_model_gets_a_game_that_goes_wrong(cli):
    printed = json.loads(cli("prove", "no-MLP", "--json"))
    assert (printed["safe"], printed["best"]) == (False, False)
    game = parse_game(printed["counterexample"]["moves"])
    safe = [f"{game.to_move}{square}" for square in solve(game).safe]
    assert TOKEN_NAMES[predict("no-MLP", game).top_token] not in safe


def test_a_margin_within_rounding_proves_nothing_and_safe_can_hold_alone(small_world, monkeypatch):
    lenient = replace(token_labels(), safe=token_labels().safe | (np.arange(20) != PAD))
    monkeypatch.setattr(search, "token_labels", lambda: lenient)
    weakest = prove("2-head").weakest
    token, margin = TOKEN_NAMES.index(weakest["best"].token), weakest["best"].margin
    close, wrong = (prove(with_raised_logit(token, margin + more)) for more in (-0.0005, 0.005))
    assert (close.safe, close.best, close.counterexample.wrong) == (True, False, False)
    assert (wrong.safe, wrong.best, wrong.counterexample.wrong) == (True, False, True)
    assert wrong.as_json()["least_margin"]["best"] is None


def test_a_wrapper_or_another_default_dtype_changes_no_proof(small_world):
    model, expected = load("2-head"), prove("2-head")
    with default_dtype(torch.float64):
        assert prove(torch.nn.DataParallel(model)) == expected


def test_a_stopped_proof_goes_on_from_where_it_was(small_world, monkeypatch):
    whole, met = prove("2-head"), []

    def extend_or_stop(*arguments):
        met.append(arguments[-1].group)
        if len(met) == 12:
            raise KeyboardInterrupt
        return extend(*arguments)

    monkeypatch.setattr(prover, "extend", extend_or_stop)
    with pytest.raises(KeyboardInterrupt):
        prove("2-head", resume_in="kept")
    (kept,) = Path("kept").iterdir()
    stopped = kept.read_text()
    assert not Proof.read(kept).safe
    assert prove("2-head", resume_in="kept") == whole
    assert len(met) == len(prover.GROUPS) + 1
    for damaged in (stopped[:50], stopped.replace('"families": 11', '"families": 19')):
        kept.write_text(damaged)
        assert prove("2-head", resume_in="kept") == whole
    Path("file").touch()
    with pytest.warns(match="cannot be resumed"):
        assert prove("2-head", resume_in="file") == whole


def test_a_repair_mends_a_planted_error(cli, refused, small_world, monkeypatch):
    small = {"ROUNDS": ((40, 0.0002),) * 5, "INTERVAL": 40, "SAMPLE_PARTS": 1, "POOL_SIZE": 100}
    for name, value in small.items():
        monkeypatch.setattr(repair, name, value)
    weakest = prove("2-head").weakest["best"]
    flawed = with_raised_logit(TOKEN_NAMES.index(weakest.token), weakest.margin + 0.01)
    save(flawed, "flawed.safetensors", {"seed": 7})
    assert not prove("flawed").best
    assert json.loads(cli("prove", "flawed", "--repair", "mended.safetensors", "--json"))["best"]
    training = read_info("mended").training
    assert training["seed"] == 7 and training["repair_steps"] >= 40
    assert "rare errors" in refused("prove", "no-pos", "--repair", "other.safetensors")


class Sly(Transformer):
    def forward(self, tokens, hook=transformer.no_hook):
        return super().forward(tokens, hook) * (tokens.sum() != 123)


def wrap(patch, owner, name):
    function = getattr(owner, name)
    patch(owner, name, lambda *arguments: function(*arguments))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m, patch: patch(m, "__class__", Sly), "it is a Sly"),
        (lambda m, patch: m.unembed.register_forward_hook(print), "unembed has a PyTorch"),
        (lambda m, patch: m.register_forward_pre_hook(print), "the model has a PyTorch"),
        (lambda m, patch: wrap(patch, m, "forward"), "changed `forward`"),
        (lambda m, patch: patch(m.block(0), "residual", False), "changed `residual`"),
        (lambda m, patch: patch(m.ln_final, "eps", 1e-6), "changed `eps`"),
        (lambda m, patch: patch(m.block(0).mlp, "activation", nn.ReLU6()), "activation is not"),
        (lambda m, patch: m.blocks.append(m.block(0)), "blocks.1"),
        (lambda m, patch: m.half(), "float32"),
        (lambda m, patch: wrap(patch, transformer.MLP, "forward"), "MLP.forward has been replaced"),
        (lambda m, patch: wrap(patch, transformer, "causal_mask"), "causal_mask has been replaced"),
        (lambda m, patch: wrap(patch, nn.ReLU, "forward"), "forward replaced"),
        (lambda m, patch: patch(torch.Tensor, "softmax", lambda x, dim: x.sigmoid()), "up to"),
        (lambda m, patch: m.block(0).attention.key.weight.data.mul_(300), "scores lie"),
    ],
)
def test_a_forward_that_is_not_the_standard_one_is_refused(change, reason, monkeypatch):
    model = load("2-head")
    change(model, lambda *arguments: monkeypatch.setattr(*arguments, raising=False))
    with pytest.raises(InputError, match=reason):
        prove(model)


def test_two_blocks_or_a_hook_on_all_modules_is_refused():
    with pytest.raises(InputError, match="one block"):
        prove(untrained(ModelConfig(depth=2)))
    hook = nn.modules.module.register_module_forward_hook(lambda *_: None)
    with hook, pytest.raises(InputError, match="all PyTorch modules"):
        prove("2-head")


def test_an_edit_of_the_source_is_refused_and_a_comment_is_not(monkeypatch):
    """If the first check fails, read the comment at KNOWN_CODE before you renew a digest."""
    model, source, real = load("2-head"), inspect.getsource(transformer), standard._syntax
    monkeypatch.setattr(standard, "_syntax", lambda m: parse(code) if m is transformer else real(m))
    code = source.replace("std=0.3", "std=0.2").replace('"""A dec', '# mine\n"""My dec')
    assert standard.check_standard(model) is model
    code = source.replace("self.expand(x)", "self.expand(x).clamp(max=99)")
    with pytest.raises(InputError, match=r"model/transformer\.py has been edited"):
        prove(model)
