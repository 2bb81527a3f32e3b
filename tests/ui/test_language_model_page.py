"""The closing page, and the prose that defines its terms."""

import re

from app_support import act, address, nodes, open_app, text_of
from support import ROOT

from tictacformer import ModelConfig, Transformer, load
from tictacformer.study.scale import GPT2_SMALL, Scale
from tictacformer.ui.components.terms import TERMS, Glossary


def parameters_of(scale, tables):
    width, neurons = scale.width, scale.neurons
    block = 4 * (width * width + width) + 2 * width * neurons + neurons + width + 2 * 2 * width
    return (tables * scale.vocabulary + scale.window) * width + scale.depth * block + 2 * width


def test_one_formula_counts_our_parameters_and_gpt2s():
    for config in (ModelConfig(heads=2), ModelConfig(depth=3, width=12, mlp_width=7)):
        ours = Scale.of(Transformer(config))
        assert parameters_of(ours, tables=2) == ours.parameters
    assert parameters_of(GPT2_SMALL, tables=1) == GPT2_SMALL.parameters


def test_the_page_shows_the_visitors_game_the_sizes_and_the_source():
    app = open_app("language-model", moves="X1O2")
    text = text_of(app)
    (picture,) = (node[1] for node in nodes(app) if node[0] == "transformer-picture")
    assert picture["tokens"] == [18, 1, 11]
    assert f"parameters {load('2-head').parameter_count:,} 124,439,808" in text
    assert "masked_scores.softmax(dim=-1)" in text
    # The change that it proposes is the one that the docs walk through.
    walk_through = (ROOT / "docs" / "experiments.md").read_text("utf-8")
    proposed = [n[2] for n in nodes(app) if n[0] == "p" and n[1].get("class") == "formula"]
    assert len(proposed) == 2
    assert all(line in walk_through for line in proposed)
    assert address(act(app, "go to compare?section=models"))["section"] == "models"


def test_a_term_is_defined_once_and_not_inside_a_name():
    def defined(node):
        return [entry[2][2] for part in node[3:] for entry in part[2:]]

    glossary = Glossary()
    first = glossary.prose("2-head has no-MLP <b>Heads</b>, a head and two blocks.")
    assert defined(first) == ["head", "block"]
    said = "".join(part if isinstance(part, str) else part[2] for part in first[2][2:])
    assert said == "2-head has no-MLP <b>Heads</b>, a head and two blocks."
    assert defined(glossary.prose("A block, its MLP and its mask.", defines=("MLP",))) == ["mask"]


def test_no_meaning_leans_on_another_term():
    for term, (_, meaning) in TERMS.items():
        others = (spelling for other, (spelling, _) in TERMS.items() if other != term)
        assert not re.findall(rf"\b(?:{'|'.join(others)})\b", meaning), term
