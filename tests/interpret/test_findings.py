"""docs/findings.md is true of the weights that ship, and says what its tables show."""

import re
import runpy

import pytest
from support import ROOT

SCRIPT = runpy.run_path(str(ROOT / "examples" / "findings.py"))
PAGE = SCRIPT["PAGE"].read_text("utf-8")


def cells(table):
    """{(row, column): [the figure of 2-head, then the ends of the seeds' range]}"""
    (_, *columns), _, *rows = (line[1:-1].split("|") for line in table.splitlines())
    return {
        (name.strip(), column.strip()): [float(n) for n in re.findall(r"[\d.]+", cell)]
        for name, *row in rows
        for column, cell in zip(columns, row, strict=True)
    }


def printed(name):
    return SCRIPT["place_of"](name).search(PAGE).group()


def test_the_page_was_written_from_these_weights():
    assert SCRIPT["weights_hash"]() in printed("weights"), "Run python examples/findings.py --write"
    assert len(SCRIPT["SEEDS"]) == len(SCRIPT["HOLDOUTS"]) == 3


@pytest.mark.parametrize("name", ["heads", "ages", "sum", "legal", "pairs", "deeper", "directions"])
def test_the_shipped_model_s_figures_come_out_again(name):
    again = cells(SCRIPT["table"](SCRIPT["MEASURES"][name]("2-head")))
    first_figures = {cell: figures[0] for cell, figures in cells(printed(name)).items()}
    assert {cell: figures[0] for cell, figures in again.items()} == pytest.approx(
        first_figures, abs=0.25
    )


def test_a_seed_s_figures_lie_in_the_printed_ranges():
    seed = SCRIPT["MEASURES"]["sum"](SCRIPT["SEEDS"][1])
    for (row, column), (_, *ends) in cells(printed("sum")).items():
        assert min(ends) - 0.25 <= 100 * seed[row][column] <= max(ends) + 0.25


@pytest.mark.parametrize(
    ("name", "row", "skill", "floor"),
    [
        ("ages", "the same, by age alone", "plays best", 98),
        ("reading", "keys", "wrong square", 98),
        ("reading", "values", "wrong side", 98),
        ("sum", "a vector for each age and token", "plays best", 98),
        ("legal", "every neuron straightened", "plays legally", 99),
        ("pairs", "+ my pair", "takes a win", 99),
        ("pairs", "+ their pair", "blocks a threat", 88),
        ("groups", "taken squares", "the group", 99),
        ("groups", "wins", "the group", 99),
        ("groups", "threats", "the group", 99),
    ],
)
def test_what_the_prose_claims_holds_for_every_model(name, row, skill, floor):
    assert min(cells(printed(name))[row, skill]) >= floor


@pytest.mark.parametrize(
    ("name", "row", "skill"),
    [
        ("ages", "control: equal weights on live marks", "plays best"),
        ("reading", "keys", "wrong position"),
        ("sum", "control: the board, without ages", "plays best"),
        ("pairs", "control: two mixed pairs instead", "takes a win"),
        ("pairs", "control: two mixed pairs instead", "blocks a threat"),
        ("groups", "wins", "control: 16 at random"),
    ],
)
def test_the_controls_fail_for_every_model(name, row, skill):
    assert max(cells(printed(name))[row, skill]) < 75


def test_the_shipped_model_keeps_99_per_cent_with_attention_replaced():
    assert cells(printed("sum"))["a vector for each age and token", "plays best"][0] >= 99
