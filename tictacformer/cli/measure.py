"""`evaluate` and `compare`"""

import argparse
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tictacformer.cli.common import (
    MODEL_HELP,
    Commands,
    add_command,
    add_json_option,
    print_json,
    print_table,
)
from tictacformer.cli.sweep import print_summary, summarise
from tictacformer.errors import MAX_SEED, InputError, check_whole
from tictacformer.formatting import percent
from tictacformer.model.config import DEFAULT_TEMPERATURE, SHIPPED, VARIANTS

if TYPE_CHECKING:
    from tictacformer.evaluation.elo import Rating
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
        "compare runs/widths",
    )
    compare.add_argument(
        "models",
        nargs="*",
        default=[name for name in VARIANTS if name in SHIPPED],
        metavar="MODEL",
        help=f"{MODEL_HELP}; or a sweep's folder, for the mean and range of each setting",
    )
    for parser in (evaluate, compare):
        parser.add_argument(
            "--seed", type=int, default=0, metavar="N", help="for histories and opponents (0)"
        )
        add_json_option(parser)


def run_evaluate(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from tictacformer.evaluation.report import evaluate

    _check(options.models, options.seed)
    names = tqdm(options.models, "measuring", unit="model", leave=False, disable=None)
    reports = {name: evaluate(name, options.seed) for name in names}
    if options.json:
        print_json([{"model": name, **report.as_json()} for name, report in reports.items()])
        return
    for name, report in reports.items():
        print(f"{name}: {report.parameters:,} parameters")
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
        shares = ", ".join(f"X{square} {share:.1%}" for square, share in report.openings.items())
        print(f"\n{_temperature(report)}\nWinning openings at temperature 1: {shares}")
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


def run_compare(options: argparse.Namespace) -> None:
    from tictacformer.runs.workers import on_all_cores

    names = list(dict.fromkeys(name for given in options.models for name in _models_in(given)))
    _check(names, options.seed)
    tasks = [partial(_measure, name, options.seed) for name in names]
    results = dict(zip(names, on_all_cores(tasks, "measuring"), strict=True))
    measured = {
        name: {"model": name, **report.as_json(), "elo": asdict(rating)}
        for name, (report, rating) in results.items()
    }
    is_sweep = not set(names) <= set(options.models)
    if options.json:
        print_json(summarise(measured) if is_sweep else list(measured.values()))
        return
    if is_sweep:
        print_summary(summarise(measured))
    else:
        _print_models(results)
    for name, (report, _) in results.items():
        if report.unfinished:
            print(f"\n{name} is unfinished, at {report.unfinished}.")
    print(f"\nElo is against five fixed rivals, with random play at 0.\n{SCOPE}")


def _print_models(results: "dict[str, tuple[Report, Rating]]") -> None:
    reports = {name: report for name, (report, _) in results.items()}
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
                report.certificate.verdict,
            )
            for name, report in reports.items()
        ],
    )
    print("\nGames won/drawn/lost; an illegal move loses\n")
    print_table(
        ("model", *(f"{side} v {rival}" for rival, side in MATCHES), "Elo"),
        [
            (name, *(report.matches[rival][side] for rival, side in MATCHES), f"{rating.elo:.0f}")
            for name, (report, rating) in results.items()
        ],
    )


def _models_in(name: str) -> list[str]:
    """The name itself, or the checkpoints in a folder of that name."""
    from tictacformer.model.checkpoint import locate
    from tictacformer.runs.folder import run_files_under

    try:
        locate(name)
    except InputError:
        if not (found := run_files_under(Path(name))):
            raise
        return [str(path) for path in found]
    return [name]


def _check(names: list[str], seed: int) -> None:
    """A bad last name should not cost the wait for the others."""
    from tictacformer.model.checkpoint import load_checked

    check_whole("seed", seed, 0, MAX_SEED)
    for name in names:
        load_checked(name)


def _measure(name: str, seed: int) -> "tuple[Report, Rating]":
    from tictacformer.evaluation.reference_players import rate
    from tictacformer.evaluation.report import evaluate
    from tictacformer.model.checkpoint import load_checked

    return evaluate(name, seed), rate(load_checked(name)[0], seed)
