"""`compare`"""

import argparse
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tictacformer.cli.common import MODEL_HELP, Commands, add_command, print_json, print_table
from tictacformer.cli.measure import MATCHES, SCOPE, add_measuring_options, check_models
from tictacformer.cli.sweep import Measured, group_of, summarise, summary_table
from tictacformer.errors import InputError, OtherFormatError
from tictacformer.formatting import percent
from tictacformer.model.config import VARIANTS
from tictacformer.storage.shipped import SHIPPED

if TYPE_CHECKING:
    from tictacformer.runs.fairness import Fairness

MAX_IN_ONE_PROCESS = 12  # Starting a worker takes longer than measuring a model.
FILES = {
    "csv": "write the table as CSV",
    "markdown": "write the table as Markdown",
    "figure": "write the training curves and results as an HTML page",
}


def add_parser(commands: Commands) -> None:
    parser = add_command(
        commands,
        "compare",
        run,
        "measure several models in one table; by default, the six shipped variants",
        "compare",
        "compare 2-head imitation/2-head runs/2-head.safetensors",
        "compare runs/widths --csv widths.csv --figure widths.html",
    )
    parser.add_argument(
        "models",
        nargs="*",
        default=[name for name in VARIANTS if name in SHIPPED],
        metavar="MODEL",
        help=f"{MODEL_HELP}; or a sweep's folder, for the mean and range of each setting",
    )
    add_measuring_options(parser)
    for kind, purpose in FILES.items():
        parser.add_argument(f"--{kind}", type=Path, metavar="FILE", help=purpose)
    parser.add_argument("--overwrite", action="store_true", help="replace those files")


def run(options: argparse.Namespace) -> None:
    from tictacformer.cli.compare_files import check_free, write_files
    from tictacformer.runs.fairness import check_fairness
    from tictacformer.storage.checkpoint import locate

    names = list(dict.fromkeys(name for given in options.models for name in _models_in(given)))
    files = {kind: path for kind in FILES if (path := getattr(options, kind))}
    check_free(list(files.values()), overwrite=options.overwrite)
    check_models(names, options.seed)
    fairness = check_fairness({name: locate(name) for name in names})
    if not fairness.training:
        raise InputError(f"No model can be measured. {fairness.withheld[names[0]]}")
    measured = _measure_all(fairness, options.seed)
    notes = _notes(fairness, measured)

    is_sweep = not set(names) <= set(options.models)
    if is_sweep:
        groups = summarise(measured)
    else:
        groups = [group_of(name, {}, [figures]) for name, figures in measured.items()]
    if options.json:
        print_json(groups if is_sweep else list(measured.values()))
        for note in notes:
            print(f"warning: {note}", file=sys.stderr)
    else:
        if is_sweep:
            print("Mean (lowest to highest) over the seeds\n")
            print_table(*summary_table(groups))
        else:
            _print_models(measured)
        print(*(f"\n{note}\n" for note in notes), sep="", end="")
        print(f"\nElo is against five fixed rivals, with random play at 0.\n{SCOPE}")
    write_files(files, groups, notes)


def _models_in(name: str) -> list[str]:
    """The name itself, or the checkpoints in a folder of that name."""
    from tictacformer.runs.folder import run_files_under
    from tictacformer.storage.checkpoint import locate

    try:
        locate(name)
    except InputError:
        if not (found := list(filter(_is_a_checkpoint, run_files_under(Path(name))))):
            raise
        return [str(path) for path in found]
    return [name]


def _is_a_checkpoint(path: Path) -> bool:
    """A folder of runs may also hold Ultimate's agents and models of text."""
    from tictacformer.storage.checkpoint import read_info

    try:
        read_info(path)
    except OtherFormatError:
        return False
    return True


def _measure_all(fairness: "Fairness", seed: int) -> dict[str, Measured]:
    from tictacformer.runs.workers import on_all_cores

    tasks = [partial(_measure, name, seed) for name in fairness.training]
    workers = 1 if len(tasks) <= MAX_IN_ONE_PROCESS else None
    results = zip(fairness.training.items(), on_all_cores(tasks, "measuring", workers), strict=True)
    differences = list(fairness.differences)
    return {
        name: {"model": name, **figures, "training": training, "differences": differences}
        for (name, training), figures in results
    }


def _measure(name: str, seed: int) -> Measured:
    from tictacformer.evaluation.reference_players import rate
    from tictacformer.evaluation.report import evaluate
    from tictacformer.storage.checkpoint import load

    report = evaluate(name, seed)
    rating = asdict(rate(load(name), seed))
    return {**report.as_json(), "verdict": report.certificate.verdict, "elo": rating}


def _notes(fairness: "Fairness", measured: dict[str, Measured]) -> list[str]:
    """What a reader must know before trusting the table."""
    unfinished = {name: run["unfinished"] for name, run in measured.items() if run["unfinished"]}
    return [
        *(f"Not measured: {reason}" for reason in fairness.withheld.values()),
        *(f"{name} is unfinished, at {step}." for name, step in unfinished.items()),
        *fairness.differences.values(),
    ]


def _print_models(measured: dict[str, Measured]) -> None:
    from tictacformer.evaluation.matches import Score

    def rates(run: Measured, kind: str) -> str:
        return f"{percent(run['short'][kind])} / {percent(run['long'][kind])}"

    def scores(run: Measured) -> list[Score]:
        return [Score(**run["matches"][rival][side]) for rival, side in MATCHES]

    kinds = ("safe", "best", "legal")
    print("Rates on short / long histories\n")
    print_table(
        ("model", "parameters", *kinds, "certificate"),
        [
            (name, f"{run['parameters']:,}", *(rates(run, kind) for kind in kinds), run["verdict"])
            for name, run in measured.items()
        ],
    )
    print("\nGames won/drawn/lost; an illegal move loses\n")
    print_table(
        ("model", *(f"{side} v {rival}" for rival, side in MATCHES), "Elo"),
        [(name, *scores(run), f"{run['elo']['elo']:.0f}") for name, run in measured.items()],
    )
