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
from tictacformer.errors import MAX_SEED, check_whole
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


def check_models(names: list[str], seed: int) -> dict[str, str | None]:
    """Open every model before measuring any, so that a bad name fails at once. Return warnings."""
    from tictacformer.storage.checkpoint import load_checked

    check_whole("seed", seed, 0, MAX_SEED)
    return {name: load_checked(name)[1] for name in names}


def run_evaluate(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from tictacformer.evaluation.report import evaluate

    warnings = check_models(options.models, options.seed)
    names = tqdm(options.models, "measuring", unit="model", leave=False, disable=None)
    reports = {name: evaluate(name, options.seed) for name in names}
    if options.json:
        print_json([{"model": name, **report.as_json()} for name, report in reports.items()])
        return
    for name, report in reports.items():
        print(f"{name}: {report.parameters:,} parameters")
        if warnings[name]:
            print("These are not the saved model's figures: its code or its weights have changed.")
        if report.unfinished:
            print(f"Its run is unfinished: these are the weights at {report.unfinished}.")
        print()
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
        openings = ", ".join(f"X{square} {p:.1%}" for square, p in report.openings.items())
        print(f"\n{_temperature(report)}\nWinning openings at temperature 1: {openings}")
        certificate = report.certificate
        print(f"Certificate: {certificate} ({certificate.contexts:,} contexts examined)")
        if not certificate.complete:
            print("The walk reached its limit on contexts before it had seen them all.")
        if example := certificate.counterexample:
            print(f'Shortest game, with the model as {example.side}: "{example.moves}"')
            print(example.explanation)
        print()
    print(SCOPE)


def _temperature(report: "Report") -> str:
    figures = report.temperature
    return (
        f"Probability on safe moves: {percent(figures.safe_at_default)} at temperature "
        f"{DEFAULT_TEMPERATURE}, {percent(figures.safe_at_1)} at 1, "
        f"{percent(figures.safe_at_2)} at 2\n"
        f"Positions where over 0.1 of probability moves from {DEFAULT_TEMPERATURE} to 2: "
        f"{percent(figures.moved)}\n"
        f"Probability on illegal tokens at temperature 1: {percent(figures.illegal_at_1)}"
    )
