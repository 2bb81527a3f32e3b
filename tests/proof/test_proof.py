import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from model_support import default_dtype
from support import FIXTURES, ROOT
from test_proof_bounds import every_context

from tictacformer import (
    TOKEN_NAMES,
    InputError,
    ModelConfig,
    Transformer,
    encode,
    load,
    parse_game,
    predict,
    save,
    solve,
)
from tictacformer.data.labels import token_labels
from tictacformer.model import transformer
from tictacformer.model.config import PAD
from tictacformer.model.transformer import untrained
from tictacformer.proof import prover, record, repair, search, standard
from tictacformer.proof.network import Network
from tictacformer.proof.prover import extend, prove
from tictacformer.proof.record import Proof
from tictacformer.proof.regions import CONTEXT_COUNT, GROUPS, Group
from tictacformer.proof.search import BEST, CLAIMS, margins_of, right_tokens
from tictacformer.solvers.positions import all_positions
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


@pytest.mark.parametrize("name", ["1-head", "2-head"])
def test_the_shipped_proof_comes_out_again(name):
    stored, again = Proof.read(locate(name).with_suffix(".proof.json")), prove(name)
    assert stored.sha256 == again.sha256
    assert stored.safe and stored.best and again.safe and again.best
    assert stored.windows == again.windows == CONTEXT_COUNT
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    safe, best = (stored.weakest[claim].margin for claim in CLAIMS)
    assert [again.weakest[c].margin for c in CLAIMS] == pytest.approx([safe, best], abs=1e-5)
    assert f"| `{name}` | proved, {safe:.3f} | proved, {best:.3f} |" in page


def test_the_first_format_still_opens():
    proof = Proof.read(FIXTURES / "proof-v1.json")
    assert proof.safe and proof.best and proof.finished
    assert proof.as_json()["least_margin"]["best"] == proof.weakest["best"].margin > 0.001


def test_the_command_proves_and_keeps_its_result(cli, refused, small_world):
    printed = json.loads(cli("prove", "2-head", "--json", "--out", "result.json"))
    assert (printed["safe"], printed["best"], printed["counterexample"]) == (True, True, None)
    assert printed["windows"] == small_world
    assert Proof.read(Path("result.json")).as_json()["least_margin"] == printed["least_margin"]
    assert f"best: proved, for all {small_world:,} contexts" in cli("prove", "2-head")
    assert not list(Path("runs").iterdir())
    Path("notes.txt").write_text("mine")
    assert "is no proof" in refused("prove", "2-head", "--out", "notes.txt")
    assert "exists" in refused("prove", "2-head", "--repair", "notes.txt")
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["no-pos", "no-MLP"])
def test_a_weak_model_gets_a_game_that_goes_wrong(cli, name):
    printed = json.loads(cli("prove", name, "--json"))
    assert (printed["safe"], printed["best"]) == (False, False)
    game = parse_game(printed["counterexample"]["moves"])
    safe = [f"{game.to_move}{square}" for square in solve(game).safe]
    assert TOKEN_NAMES[predict(name, game).top_token] not in safe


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
    monkeypatch.setattr(repair, "ROUNDS", ((40, 0.0003),) * 3)
    monkeypatch.setattr(repair, "SAMPLE_PARTS", 1)
    monkeypatch.setattr(repair, "SHORTCUT_BATCH", 700)
    weakest = prove("2-head").weakest["best"]
    flawed = with_raised_logit(TOKEN_NAMES.index(weakest.token), weakest.margin + 0.01)
    save(flawed, "flawed.safetensors", {"seed": 7})
    assert not prove("flawed").best
    # This pass over every position gives only the replay's first weights, so we spare it.
    monkeypatch.setattr(
        repair,
        "position_logits",
        lambda *_: 9 * token_labels().best[all_positions().unfinished].astype("f"),
    )
    assert json.loads(cli("prove", "flawed", "--repair", "mended.safetensors", "--json"))["best"]
    training = read_info("mended").training
    assert training["seed"] == 7 and training["repair_steps"] >= 40
    assert "rare errors" in refused("prove", "no-pos", "--repair", "other.safetensors")


def test_the_known_digests_are_those_of_the_model_s_code():
    """If this fails, read the comment at KNOWN_CODE before you copy the new digest."""
    assert {module: standard.code_digest(module) for module in standard.KNOWN_CODE} == (
        standard.KNOWN_CODE
    )


class Sly(Transformer):
    def forward(self, tokens, hook=transformer.no_hook):
        return super().forward(tokens, hook) * (tokens.sum() != 123)


def same(function):
    return lambda *arguments: function(*arguments)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m, patch: patch(m, "__class__", Sly), "it is a Sly"),
        (
            lambda m, patch: m.unembed.register_forward_hook(lambda *_: None),
            "unembed has a PyTorch",
        ),
        (lambda m, patch: m.register_forward_pre_hook(lambda *_: None), "the model has a PyTorch"),
        (lambda m, patch: patch(m, "forward", same(m.forward)), "changed `forward`"),
        (lambda m, patch: patch(m.block(0), "residual", False), "changed `residual`"),
        (lambda m, patch: patch(m.ln_final, "eps", 1e-6), "changed `eps`"),
        (
            lambda m, patch: patch(m.block(0).mlp, "activation", torch.nn.ReLU6()),
            "activation is not",
        ),
        (lambda m, patch: m.blocks.append(m.block(0)), "blocks.1"),
        (lambda m, patch: m.half(), "float32"),
        (
            lambda m, patch: patch(transformer.MLP, "forward", same(transformer.MLP.forward)),
            "MLP.forward has been replaced",
        ),
        (
            lambda m, patch: patch(transformer, "causal_mask", same(transformer.causal_mask)),
            "causal_mask has been replaced",
        ),
        (
            lambda m, patch: patch(torch.nn.ReLU, "forward", same(torch.nn.ReLU.forward)),
            "forward replaced",
        ),
        (
            lambda m, patch: patch(torch.Tensor, "softmax", lambda x, dim: x.sigmoid()),
            "from the standard ones",
        ),
    ],
)
def test_a_forward_that_is_not_the_standard_one_is_refused(change, reason, monkeypatch):
    model = load("2-head")
    change(model, lambda *arguments: monkeypatch.setattr(*arguments, raising=False))
    with pytest.raises(InputError, match=reason):
        prove(model)


def test_other_models_that_are_beyond_the_proof_are_refused():
    with pytest.raises(InputError, match="one block"):
        prove(untrained(ModelConfig(depth=2)))
    with (
        torch.nn.modules.module.register_module_forward_hook(lambda *_: None),
        pytest.raises(InputError, match="all PyTorch modules"),
    ):
        prove("2-head")
    model = load("2-head")
    with model.unembed.register_forward_hook(lambda layer, inputs, logits: logits.flip(-1)):
        save(model, "hooked.safetensors")
    with pytest.raises(InputError, match="about another model"):
        prove("hooked")
    model.block(0).attention.key.weight.data *= 300
    with pytest.raises(InputError, match="scores lie"):
        prove(model)


def test_an_edit_of_the_source_is_refused_and_a_comment_is_not(tmp_path, monkeypatch):
    source, path = (
        (ROOT / "model" / "transformer.py").read_text("utf-8"),
        tmp_path / "transformer.py",
    )
    model = load("2-head")
    monkeypatch.setattr(
        standard,
        "_syntax",
        lambda module, real=standard._syntax: (
            standard.ast.parse(path.read_bytes()) if module is transformer else real(module)
        ),
    )
    path.write_text(
        source.replace("std=0.3", "std=0.2").replace('"""A dec', '# mine\n"""My dec'), "utf-8"
    )
    assert standard.check_standard(model) is model
    path.write_text(source.replace("self.expand(x)", "self.expand(x).clamp(max=99)"), "utf-8")
    with pytest.raises(InputError, match=r"model/transformer\.py has been edited"):
        prove(model)
