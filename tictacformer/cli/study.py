"""`study`"""

import argparse
from pathlib import Path
from typing import Any

from tictacformer.cli.common import (
    Commands,
    add_command,
    add_json_option,
    print_json,
    print_table,
)
from tictacformer.command_line import add_device_option
from tictacformer.formatting import count
from tictacformer.training.config import PRESETS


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
    add("--openings", type=int, default=360, metavar="N", help="for Elo, against each player (360)")
    add("--preset", choices=PRESETS, default="default", help="as in train (default)")
    add("--steps", type=int, metavar="N", help="instead of the preset's")
    add_device_option(parser)
    add_json_option(parser)


def run(options: argparse.Namespace) -> None:
    from tictacformer.study.conduct import run_study
    from tictacformer.study.file import read_study

    names = ("seeds", "openings", "preset", "steps", "device")
    settings = {name: getattr(options, name) for name in names}
    study = run_study(options.out, **settings) if options.out else read_study(options.file)
    (print_json if options.json else _print_study)(study)


def _print_study(study: dict[str, Any]) -> None:
    from tictacformer.study.comparisons import comparison, shown
    from tictacformer.study.imitation import IMITATOR, TeacherComparison
    from tictacformer.study.questions import QUESTIONS
    from tictacformer.study.summary import holdout_result, summary_rows

    print(f"Mean (lowest to highest) of {count(study['seeds'], 'seed')}\n")
    rows = summary_rows(study)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    for key in QUESTIONS if "examples" in study else ():  # Version 1 has no fair pairs.
        found = comparison(key, study)
        print(f"\n{found.question}", *found.trials, "", sep="\n")
        print_table(
            ["", found.trials[0].whole.name, found.trials[0].lacking.name],
            [
                [label, *(shown(label, means) for means in by_model.values())]
                for label, by_model in found.measures.items()
            ],
        )
        for trial in (trial for trial in found.trials if trial.games):
            print(f"Try {' and '.join(trial.shipped)} on", *(f'"{game}"' for game in trial.games))
    print(f"\n{holdout_result(study)}")
    if "teacher" in study:
        print(f"\nThe shipped {IMITATOR} and its teacher\n{TeacherComparison(**study['teacher'])}")
