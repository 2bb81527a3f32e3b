"""docs/lab.md's examples run, and its tables are true of the weights that ship."""

import re
import runpy

import pytest
from support import ROOT

from tictacformer import predict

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


@pytest.mark.parametrize("name", ["heads", "attention", "neurons", "directions"])
def test_the_shipped_model_s_figures_come_out_again(name):
    again = cells(SCRIPT["table"](SCRIPT["MEASURES"][name]("2-head")))
    first_figures = {cell: figures[0] for cell, figures in cells(printed(name)).items()}
    assert {cell: figures[0] for cell, figures in again.items()} == pytest.approx(
        first_figures, abs=0.25
    )


def test_the_page_s_examples_run(cli, small_samples):
    cli("export", "2-head", "--out", "gpt2-2-head")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        if "load_language_model" not in example:  # which would download GPT-2
            exec(example, names)
    assert names["logits"][0, -1].argmax() == predict("2-head", "X5 O6 X4").top_token
