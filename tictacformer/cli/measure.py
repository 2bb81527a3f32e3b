"""`evaluate`, and what `compare` shares with it."""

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
from tictacformer.model.config import DEFAULT_TEMPERATURE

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
    add_measuring_options(evaluate)


def add_measuring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="for histories and opponents (0)"
    )
    add_json_option(parser)


def run_evaluate(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from tictacformer.evaluation.report import evaluate
    from tictacformer.storage.checkpoint import load

    for name in options.models:  # so that a bad one fails before any is measured
        load(name)
    names = tqdm(options.models, "measuring", unit="model", leave=False, disable=None)
    reports = {name: evaluate(name, options.seed) for name in names}
    if options.json:
        print_json([{"model": name, **report.as_json()} for name, report in reports.items()])
        return
    for name, report in reports.items():
        _print_report(name, report)
    print(SCOPE)


def _print_report(name: str, report: "Report") -> None:
    print(f"{name}: {report.parameters:,} parameters\n")
    if report.unfinished:
        print(f"Its run is unfinished: these are the weights at {report.unfinished}.\n")
    rates = {"short": report.short, "long": report.long, "held out, short": report.holdout}
    print_table(
        ("histories", "safe", "best", "legal"),
        [(row, *map(percent, (r.safe, r.best, r.legal))) for row, r in rates.items() if r],
    )
    print()
    games = [(f"as {side} against {rival}", report.matches[rival][side]) for rival, side in MATCHES]
    print_table(("games", "won/drawn/lost"), games)
    figures, certificate = report.temperature, report.certificate
    openings = ", ".join(f"X{square} {p:.1%}" for square, p in report.openings.items())
    print(
        f"\nProbability on safe moves: {percent(figures.safe_at_default)} at temperature "
        f"{DEFAULT_TEMPERATURE}, {percent(figures.safe_at_1)} at 1, "
        f"{percent(figures.safe_at_2)} at 2\n"
        f"Positions where over 0.1 of probability moves from {DEFAULT_TEMPERATURE} to 2: "
        f"{percent(figures.moved)}\n"
        f"Probability on illegal tokens at temperature 1: {percent(figures.illegal_at_1)}\n"
        f"Winning openings at temperature 1: {openings}\n"
        f"Certificate: {certificate} ({certificate.contexts:,} contexts examined)"
    )
    if not certificate.complete:
        print("The walk reached its limit on contexts before it had seen them all.")
    if example := certificate.counterexample:
        print(f'Shortest game, with the model as {example.side}: "{example.moves}"')
        print(example.explanation)
    print()
