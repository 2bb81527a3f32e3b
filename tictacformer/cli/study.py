"""`study`"""

import argparse
from pathlib import Path
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

from tictacformer.cli.common import (
    Commands,
    add_command,
    add_device_option,
    add_json_option,
    print_json,
    print_table,
)
from tictacformer.cli.train import add_budget_options
from tictacformer.errors import InputError
from tictacformer.formatting import count

if TYPE_CHECKING:
    from tictacformer.study.comparisons import Comparison


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "study",
        run,
        "print what each part is for, from the shipped study, or with --out run it afresh",
        "study",
        "study --out runs/study",
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--out", type=Path, metavar="DIR", help="train here, going on with any runs it holds")
    either("--file", type=Path, metavar="FILE", help="print this study.json, and train nothing")
    add = parser.add_argument
    add("--seeds", type=int, default=3, metavar="N", help="runs of each model (3)")
    add("--openings", type=int, default=50, metavar="N", help="for each pair and seed (50)")
    add_budget_options(parser)
    add_device_option(parser)
    add_json_option(parser)


def run(options: argparse.Namespace) -> None:
    from tictacformer.study.conduct import run_study
    from tictacformer.study.file import read_study

    names = ("seeds", "openings", "preset", "steps", "device")
    settings = {name: getattr(options, name) for name in names}
    study = run_study(options.out, **settings) if options.out else read_study(options.file)
    if options.json:
        print_json(study)
        return
    try:
        _print_study(study)
    except (IndexError, ValueError, ZeroDivisionError) as error:  # such as a list cut short
        if not options.file:
            raise
        raise InputError(
            f"{options.file} is damaged: its figures do not fit together. Write it again."
        ) from error


def _print_study(study: dict[str, Any]) -> None:
    from tictacformer.study.comparisons import COMPARISONS
    from tictacformer.study.imitation import IMITATOR, TeacherComparison
    from tictacformer.study.summary import holdout_result, summary_rows

    print(f"Mean (lowest to highest) of {count(study['seeds'], 'seed')}\n")
    rows = summary_rows(study)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    if "examples" in study:  # Version 1 has no fair pairs.
        for compare in COMPARISONS.values():
            _print_comparison(compare(study))
    print(f"\nDoes it generalise?\n{_indented(holdout_result(study))}")
    if "teacher" in study:
        said = str(TeacherComparison(**study["teacher"]))
        print(f"\nCan the shipped {IMITATOR} beat its teacher?\n{_indented(said)}")
    print("\nTypical failures of the shipped weights")
    for name, failure in study["failures"].items():
        if failure:
            print(f"\n{name}: {_games(failure['games'])}")
            print(_indented(failure["what"], failure["why"]))
        else:
            print(f"\n{name}: no unsafe move, on one short history of each position")


def _print_comparison(comparison: "Comparison") -> None:
    print(f"\n{comparison.question}")
    print(_indented(comparison.answer, comparison.evidence, comparison.limits))
    for trial in comparison.trials:
        print(f"  Try {' and '.join(trial.shipped)} on {_games(trial.games)}")


def _games(games: list[str]) -> str:
    return " | ".join(games) or "the empty board"


def _indented(*paragraphs: str) -> str:
    wrapper = TextWrapper(100, "  ", "  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, paragraphs))
