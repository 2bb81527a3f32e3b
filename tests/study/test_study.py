"""The study: how it is run and kept, what is read from it, and that the shipped one is true."""

import json
import shutil
from functools import partial, reduce
from operator import getitem
from pathlib import Path

import pytest
import torch
from support import FIXTURES

from tictacformer import InputError, ModelConfig, evaluate, load, predict, solve
from tictacformer.data.generator import generate_games
from tictacformer.data.labels import token_labels
from tictacformer.evaluation.reference_players import rating_from, reference_scores
from tictacformer.model.transformer import untrained
from tictacformer.runs.folder import Run
from tictacformer.solvers.retrograde import solution
from tictacformer.storage.checkpoint import locate
from tictacformer.study import beside_teacher, conduct, measures, read_study, why_heads, why_mlp
from tictacformer.study.comparisons import comparison
from tictacformer.study.imitation import TeacherComparison, generator_on_safe
from tictacformer.study.questions import MODELS, QUESTIONS
from tictacformer.study.variants import example_games, measure_shipped, six_variants


@pytest.fixture
def evaluated(monkeypatch):
    """`evaluate` takes seconds and has its own tests. This notes which files it is asked about."""
    asked, report = [], evaluate("no-MLP")
    object.__setattr__(report, "holdout", report.short)
    monkeypatch.setattr(measures, "evaluate", lambda path: asked.append(path) or report)
    monkeypatch.setattr(measures, "FRESH_GAMES", 20)
    return asked


@pytest.mark.usefixtures("one_core", "rough_history")
def test_a_small_study_runs_and_a_rerun_measures_nothing(cli, refused, monkeypatch, evaluated):
    shipped = read_study()
    monkeypatch.setattr(conduct, "measure_shipped", lambda: shipped["shipped"])
    monkeypatch.setattr(conduct, "find_examples", lambda: shipped["examples"])
    monkeypatch.setattr(conduct, "beside_teacher", partial(TeacherComparison, 0.8, 0.9, 0.7))
    monkeypatch.setattr(measures, "SAMPLE", 32)
    command = ("study", "--out", ".", "--seeds", 1, "--steps", 1, "--openings", 8)
    Path("study.json").write_text("mine")
    assert "exists" in refused(*command)
    Path("study.json").unlink()
    printed, study = cli(*command), read_study("study.json")
    assert list(study["models"]) == MODELS
    for name, (run,) in study["models"].items():
        recipe = run["settings"]["recipe"]
        assert (recipe == "imitation") == name.startswith("imitation/")
        trained = load(Path(recipe, "seed-0", name.removeprefix("imitation/")))
        assert trained.config == load(name).config
    assert study["holdout"]["runs"][0]["settings"]["holdout"] == 0.2
    scores = reference_scores(load("solver/seed-0/2-head"), openings=8)
    assert study["tournament"]["elo"]["2-head"] == vars(rating_from(scores))
    assert not any(t.differences for key in QUESTIONS for t in comparison(key, study).trials)

    evaluated.clear()
    monkeypatch.setattr(measures, "reference_scores", None)
    assert cli(*command) == printed
    assert not evaluated


def test_a_measured_file_is_used_until_it_is_damaged_or_the_model_changes(evaluated, monkeypatch):
    for fixture in ("run-v1", "measured-v1"):
        shutil.copytree(FIXTURES / fixture, "run", dirs_exist_ok=True)
    run, path = Run(Path("run"), "2-head"), Path("run/2-head.measured.json")
    stored = json.loads(path.read_text())
    with monkeypatch.context() as patch:
        # The subject is a hash of logits, whose last bits depend on the processor.
        patch.setattr(measures, "_fingerprint", lambda model: stored["subject"])
        patch.setattr(measures, "FRESH_GAMES", 2_000)
        assert measures.measure_run(run).items() >= stored["figures"].items()
        assert not evaluated
        path.write_text(json.dumps(stored | {"figures": stored["figures"] | {"short": None}}))
        again = measures.measure_run(run)
    assert again["safe_early"] == pytest.approx(stored["figures"]["safe_early"], abs=0.01)
    assert again["future"] == pytest.approx(stored["figures"]["future"], abs=0.001)
    first = measures.measure_run(run)
    shutil.copy(locate("2-head"), run.checkpoint)
    assert measures.measure_run(run)["future"] != first["future"]
    for old in (FIXTURES / "measurements-v1.json", "run/tournament/seed-0.measured.json"):
        assert measures.read_json(Path(old), measures.MEASURED_FORMAT)["figures"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_of_the_file_opens_whole_and_prints(cli, version):
    path = FIXTURES / f"study-v{version}.json"
    assert read_study(path) == json.loads(path.read_text())
    assert (QUESTIONS["mlp"][0] in cli("study", "--file", path)) == (version > 1)
    if version == 1:
        with pytest.raises(InputError, match="study --out"):
            why_mlp(read_study(path))


@pytest.mark.parametrize(
    "keys",
    [
        ("models", "no-norm"),
        ("tournament", "elo", "1-head"),
        ("models", "no-pos", 0, "short", "safe"),
        ("models", "4-block", 1, "blocks", "trained", "size", 0),
    ],
)
def test_a_file_that_lacks_a_figure_is_refused_with_its_name(refused, keys):
    study = read_study()
    del reduce(getitem, keys[:-1], study)[keys[-1]]
    Path("study.json").write_text(json.dumps(study))
    assert ".".join(keys[:2]) in refused("study", "--file", "study.json")


def test_a_comparison_gives_its_own_pair_s_figures_and_names_an_unfair_run():
    study = read_study()
    for run, safe in zip(study["models"]["no-MLP-wide"], (0.5, 0.25, 0.75), strict=True):
        run["short"] |= {"safe": safe, "legal": safe / 2}
    study["models"]["1-head"][2]["settings"]["batch"] = 1
    found = why_mlp(study)
    assert found.trials[0].lacking.errors == (0.5, 0.75, 0.25)
    assert found.measures["legal rate"]["no-MLP-wide"] == [0.25]
    assert "50.00% (25.00 to 75.00%)" in found.answer and found.trials[0].differences == ["batch"]


def goes_wrong(name, games):
    return any(predict(name, game).top_move not in solve(game).safe for game in games)


def test_the_shipped_pairs_are_fair_and_their_examples_happen():
    for trial in (trial for key in QUESTIONS for trial in comparison(key).trials):
        assert not trial.differences and len(trial.whole.errors) == 3
        if trial.games:
            assert [goes_wrong(name, trial.games) for name in trial.shipped] == [False, True]
    for name in why_heads().trials[0].shipped:
        first_seed = read_study()["models"][name.removeprefix("study/")][0]
        history = Run(locate(name).parent, locate(name).stem).history()
        assert history.column("loss") == first_seed["curves"]["loss"]
    first, second = (set(solve(game).safe) for game in example_games("no-pos", "1-head"))
    assert not first & second
    # This model's worst mistakes are illegal tokens, which a board never plays.
    assert goes_wrong("imitation/no-causal", example_games("imitation/no-causal", "2-head"))


def test_the_table_of_variants_is_of_the_shipped_weights(monkeypatch):
    variants = {variant.name: variant for variant in six_variants()}
    for variant in variants.values():
        assert goes_wrong(variant.failure.model, [variant.failure.game])
    assert variants["no-causal"].trial.lacking.name == variants["no-causal"].failure.model
    monkeypatch.setattr("tictacformer.study.variants.BOTH_RECIPES", ["imitation/no-MLP"])
    ((name, figures),) = measure_shipped().items()
    assert vars(variants["no-MLP"].imitation) == pytest.approx({"name": name, **figures}, abs=1e-4)


def test_the_measures_of_depth_see_a_block_that_passes_nothing_on():
    model = untrained(ModelConfig(depth=3, residual=False))
    before = measures.through_the_blocks(model)
    with torch.no_grad():
        model.block(1).mlp.contract.weight.zero_()
        model.block(1).mlp.contract.bias.copy_(torch.tensor([2.0, -2.0]).repeat(16))
    after = measures.through_the_blocks(model)
    assert after["gradient"][0] == 0 < min(after["gradient"][2], *before["gradient"])
    assert after["signal"][:2] == before["signal"][:2]
    assert (after["signal"][2], after["size"][2]) == (0, 2)


def test_only_a_model_without_the_mask_gains_from_the_future():
    names = "imitation/1-head", "imitation/no-causal"
    masked, open_ = (measures.loss_with_and_without_future(load(n), "imitation") for n in names)
    assert masked["with"] == pytest.approx(masked["without"], abs=1e-4)
    assert 10 * open_["with"] < masked["with"] < open_["without"]


@pytest.mark.parametrize("random_moves", [0, 0.3, 0.8])
def test_the_generator_s_expected_rate_is_what_its_games_show(random_moves):
    games = generate_games(40_000, random_moves=random_moves, max_moves=6)
    boards = games.positions[games.turns]
    safe = token_labels().safe[boards, games.tokens[games.turns + 1]]
    expected, depth = generator_on_safe(random_moves)[boards], solution().positions.depth[boards]
    # Later, a position also hints at how careful its players are, which the formula leaves out.
    for rows, error in ((depth == 0, 0.006), ((depth >= 4) & solution().critical[boards], 0.015)):
        assert safe[rows].mean() == pytest.approx(expected[rows].mean(), abs=error)


def test_the_shipped_imitation_model_beats_its_teacher():
    result = beside_teacher("imitation/2-head")
    assert result.sampled < result.generator < result.greedy
    assert vars(result) == pytest.approx(read_study()["teacher"], abs=1e-4)
