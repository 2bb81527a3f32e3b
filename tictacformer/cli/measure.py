"""`evaluate` and `compare`"""

import argparse
from typing import TYPE_CHECKING

from tictacformer.cli.common import (
    MODEL_HELP,
    Commands,
    add_command,
    add_json_option,
    print_json,
    print_table,
)
from tictacformer.formatting import percent
from tictacformer.model.config import VARIANTS

if TYPE_CHECKING:
    from tictacformer.evaluation.report import Report

SCOPE = (
    "The certificate covers temperature 0 and games from the empty board. X wins this game by\n"
    "force, so a certified O still loses to a perfect X."
)
MATCHES = [(opponent, side) for opponent in ("random", "perfect") for side in "XO"]


def add_parser(commands: Commands) -> None:
    evaluate = add_command(
        commands,
        "evaluate",
        run_evaluate,
        "measure a model against perfect play, and try to certify it",
        "evaluate 2-head",
        "evaluate runs/2-head.safetensors --json",
    )
    evaluate.add_argument("models", nargs="+", metavar="MODEL", help=MODEL_HELP)
    compare = add_command(
        commands,
        "compare",
        run_compare,
        "measure several models in one table; by default, the six shipped variants",
        "compare",
        "compare 2-head imitation/2-head runs/2-head.safetensors",
    )
    compare.add_argument(
        "models", nargs="*", default=list(VARIANTS), metavar="MODEL", help=MODEL_HELP
    )
    for parser in (evaluate, compare):
        parser.add_argument(
            "--seed", type=int, default=0, metavar="N", help="for histories and opponents (0)"
        )
        add_json_option(parser)


def run_evaluate(options: argparse.Namespace) -> None:
    reports = _measure(options)
    if options.json:
        return
    for name, report in reports.items():
        print(f"{name}: {report.parameters:,} parameters\n")
        rates = {"short": report.short, "long": report.long, "held out, short": report.holdout}
        print_table(
            ("histories", "safe", "best", "legal"),
            [(row, *map(percent, (r.safe, r.best, r.legal))) for row, r in rates.items() if r],
        )
        print()
        print_table(
            ("games", "won/drawn/lost"),
            [
                (f"as {side} against {rival}", report.matches[rival][side])
                for rival, side in MATCHES
            ],
        )
        shares = ", ".join(f"X{square} {share:.1%}" for square, share in report.openings.items())
        print(f"\nWinning openings at temperature 1: {shares}")
        certificate = report.certificate
        print(f"Certificate: {certificate} ({certificate.contexts:,} contexts examined)")
        if not certificate.complete:
            print("The walk reached its limit on contexts before it had seen them all.")
        if example := certificate.counterexample:
            print(f'Shortest game, with the model as {example.side}: "{example.moves}"')
            print(example.explanation)
        print()
    print(SCOPE)


def run_compare(options: argparse.Namespace) -> None:
    reports = _measure(options)
    if options.json:
        return
    kinds = ("safe", "best", "legal")
    print("Rates on short / long histories\n")
    print_table(
        ("model", "parameters", *kinds, "certificate"),
        [
            (
                name,
                f"{report.parameters:,}",
                *(
                    " / ".join(percent(getattr(r, kind)) for r in (report.short, report.long))
                    for kind in kinds
                ),
                report.certificate,
            )
            for name, report in reports.items()
        ],
    )
    print("\nGames won/drawn/lost; an illegal move loses\n")
    print_table(
        ("model", *(f"{side} v {rival}" for rival, side in MATCHES)),
        [
            (name, *(report.matches[rival][side] for rival, side in MATCHES))
            for name, report in reports.items()
        ],
    )
    print(f"\n{SCOPE}")


def _measure(options: argparse.Namespace) -> "dict[str, Report]":
    """The reports, which are printed here if JSON was asked for."""
    from tqdm import tqdm

    from tictacformer.evaluation.report import evaluate
    from tictacformer.model.checkpoint import load

    for name in options.models:  # A bad last name should not cost the wait for the others.
        load(name)
    names = tqdm(options.models, "measuring", unit="model", leave=False, disable=None)
    reports = {name: evaluate(name, options.seed) for name in names}
    if options.json:
        print_json([{"model": name, **report.as_json()} for name, report in reports.items()])
    return reports
