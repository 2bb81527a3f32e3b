"""`study`"""

import argparse
from pathlib import Path

from tictacformer.cli.common import (
    Commands,
    add_command,
    add_device_option,
    add_json_option,
    print_json,
    print_table,
)
from tictacformer.cli.train import add_budget_options
from tictacformer.training.config import RECIPES


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "study",
        run,
        "print the shipped ablation study, or with --out run it afresh",
        "study",
        "study --out runs/study",
    )
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="train here, going on with any runs it holds")
    add("--seeds", type=int, default=3, metavar="N", help="runs of each variant and recipe (3)")
    add("--openings", type=int, default=50, metavar="N", help="for each pair and seed (50)")
    add_budget_options(parser)
    add_device_option(parser)
    add_json_option(parser)


def run(options: argparse.Namespace) -> None:
    from tictacformer.study.conduct import read_study, run_study
    from tictacformer.study.summary import (
        future_lesson,
        holdout_lesson,
        summary_rows,
        worth_of_parts,
    )

    names = ("seeds", "openings", "preset", "steps", "device")
    settings = {name: getattr(options, name) for name in names}
    study = run_study(options.out, **settings) if options.out else read_study()
    if options.json:
        print_json(study)
        return
    print(f"Mean (lowest to highest) of {study['seeds']} seeds, {study['steps']:,} steps each\n")
    rows = summary_rows(study)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    for recipe in RECIPES:
        print(f"\n{worth_of_parts(study, recipe)}\n{future_lesson(study, recipe)}")
    print(f"\n{holdout_lesson(study)}\n\nTypical failures of the shipped weights")
    for name, failure in study["failures"].items():
        if failure:
            games = " | ".join(failure["games"]) or "the empty board"
            print(f"\n{name}: {games}\n  {failure['what']}")
            print(f"  {failure['why']}")
        else:
            print(f"\n{name}: no unsafe move on any short history")
