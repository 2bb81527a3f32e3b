"""What `compare` finds: models of the game, measured; or models of text, by their histories."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from tictacformer.cli.measure import MATCHES, SCOPE
from tictacformer.errors import InputError, OtherFormatError
from tictacformer.evaluation.matches import Score
from tictacformer.evaluation.reference_players import rate
from tictacformer.evaluation.report import evaluate
from tictacformer.formatting import percent, with_range
from tictacformer.language.characters import read_character_model
from tictacformer.runs.fairness import SETTINGS, Fairness, check_fairness, method_of
from tictacformer.runs.folder import Run, run_files_under
from tictacformer.runs.workers import on_all_cores
from tictacformer.storage.checkpoint import FORMAT, TEXT_FORMAT, load, locate
from tictacformer.storage.files import Format
from tictacformer.storage.tensors import read_fields
from tictacformer.training.sweep import group_by_setting

MAX_IN_ONE_PROCESS = 12  # Starting a worker takes longer than measuring a model.
FIGURES = {
    "safe": ("short", "safe"),
    "safe_long": ("long", "safe"),
    "best": ("short", "best"),
    "legal": ("short", "legal"),
    "elo": ("elo", "elo"),
}

Row = dict[str, Any]  # column -> value


@dataclass(frozen=True)
class Results:
    as_json: list[Row]
    tables: dict[str, list[Row]]  # for the terminal, by title
    summary: list[Row]  # as one table of text
    records: list[Row]  # the same rows, with unrounded numbers and how each was trained
    runs: dict[str, list[Run]]  # behind each row
    notes: list[str]  # what a reader must know before trusting the figures
    footer: str


def compare(given: Sequence[str], seed: int) -> Results:
    """Each of `given` is a model or a folder. With a folder, the seeds of a setting share a row."""
    paths = {name: locate(name) for each in given for name in _models_in(each)}
    texts = {n: p for n, p in paths.items() if not _is_a(FORMAT, p) and _is_a(TEXT_FORMAT, p)}
    if texts == paths:
        return _compare_texts(texts)
    fairness = check_fairness({name: path for name, path in paths.items() if name not in texts})
    fairness.withheld.update({n: f"{n} is a model of text. Compare those apart." for n in texts})
    tasks = [partial(_measure, name, seed) for name in fairness.training]
    figures = on_all_cores(tasks, "measuring", 1 if len(tasks) <= MAX_IN_ONE_PROCESS else None)
    differences = list(fairness.differences)
    runs = [
        {"model": name, **measured, "training": training, "differences": differences}
        for (name, training), measured in zip(fairness.training.items(), figures, strict=True)
    ]
    notes = _notes(fairness, runs)

    if by_setting := not paths.keys() <= set(given):
        by_path = {paths[run["model"]]: run for run in runs}
        found = group_by_setting(list(by_path))
        groups = [_group(ps[0].stem, settings, [by_path[p] for p in ps]) for settings, ps in found]
    else:
        groups = [_group(run["model"], {}, [run]) for run in runs]
    uses = Counter(group["name"] for group in groups)
    labelled = {g["name"] if uses[g["name"]] == 1 else g["runs"][0]["model"]: g for g in groups}
    summary = _summary(labelled)
    return Results(
        as_json=groups if by_setting else runs,
        tables={"Mean (lowest to highest) of the seeds": summary} if by_setting else _tables(runs),
        summary=summary,
        records=[_record(label, group) for label, group in labelled.items()],
        runs={n: [Run.of(paths[run["model"]]) for run in g["runs"]] for n, g in labelled.items()},
        notes=notes,
        footer=f"Elo is against five reference players, with random play at 0.\n{SCOPE}",
    )


def _compare_texts(paths: Mapping[str, Path]) -> Results:
    fairness = Fairness({}, {})
    runs: list[dict[str, Any]] = []
    for name, path in paths.items():
        try:
            model, history = read_character_model(path).model, Run.of(path).history()
        except InputError as error:
            fairness.withheld[name] = str(error)
            continue
        notes = read_fields(path, TEXT_FORMAT)["training"]
        kept = next((row for row in history.rows if row["step"] == notes.get("steps")), {})
        if "validation_loss" not in kept:
            fairness.withheld[name] = f"The history of {name} has no loss for its weights."
            continue
        notes |= {"steps": history.total_steps, "data": notes["text"], "method": method_of(notes)}
        fairness.training[name] = {setting: notes.get(setting) for setting in SETTINGS}
        progress = f"step {history.step:,} of {history.total_steps:,}"
        runs.append(
            {"model": name, "parameters": model.parameter_count}
            | {key: kept[key] for key in ("step", "validation_loss", "bigram_loss")}
            | {"unfinished": None if history.finished else progress}
        )
    summary = [
        {"model": run["model"], "parameters": f"{run['parameters']:,}"}
        | {"weights from step": f"{run['step']:,}"}
        | {f"{kind} loss": f"{run[f'{kind}_loss']:.3f}" for kind in ("validation", "bigram")}
        for run in runs
    ]
    return Results(
        as_json=[run | {"training": fairness.training[run["model"]]} for run in runs],
        tables={"Loss for each character, on the last tenth of the text": summary},
        summary=summary,
        records=[run | fairness.training[run["model"]] for run in runs],
        runs={name: [Run.of(paths[name])] for name in fairness.training},
        notes=_notes(fairness, runs),
        footer="The bigram loss is that of counting pairs. Losses compare only on the same text.",
    )


def _models_in(name: str) -> list[str]:
    """The name itself, or the transformers in a folder of that name."""
    with suppress(InputError):
        locate(name)
        return [name]
    found = run_files_under(Path(name))  # It may also hold Ultimate's agents.
    return [str(p) for p in found if _is_a(FORMAT, p) or _is_a(TEXT_FORMAT, p)] or [name]


def _is_a(file_format: Format, path: Path) -> bool:
    try:
        read_fields(path, file_format)
    except OtherFormatError:
        return False
    return True


def _measure(name: str, seed: int) -> Row:
    report, rating = evaluate(name, seed), rate(load(name), seed)
    return {**report.as_json(), "verdict": report.certificate.verdict, "elo": asdict(rating)}


def _notes(fairness: Fairness, runs: list[Row]) -> list[str]:
    if not runs:
        raise InputError(f"No model can be measured. {next(iter(fairness.withheld.values()))}")
    return [
        *(f"Not measured: {reason}" for reason in fairness.withheld.values()),
        *(f"Unfinished: {r['model']}, at {r['unfinished']}." for r in runs if r["unfinished"]),
        *fairness.differences.values(),
    ]


def _group(name: str, settings: Row, runs: list[Row]) -> Row:
    figures = {key: [run[part][kind] for run in runs] for key, (part, kind) in FIGURES.items()}
    return {
        "name": name,
        "settings": settings,
        "parameters": runs[0]["parameters"],
        **{k: {"mean": mean(v), "low": min(v), "high": max(v)} for k, v in figures.items()},
        "certified": sum(run["certificate"]["certified"] for run in runs),
        "runs": runs,
    }


def _summary(groups: Mapping[str, Row]) -> list[Row]:
    def needs_a_column(setting: str) -> bool:
        is_in_names = all(f"-{setting.replace('_', '-')}-" in g["name"] for g in groups.values())
        return not is_in_names and setting not in ("name", "variant")

    rates = {"safe, short": "safe", "safe, long": "safe_long", "best": "best"}
    return [
        {
            "run": label,
            **{
                k: "-" if v is None else v
                for k, v in group["settings"].items()
                if needs_a_column(k)
            },
            "parameters": f"{group['parameters']:,}",
            **{column: with_range(**group[key], show=percent) for column, key in rates.items()},
            "certified": f"{group['certified']}/{len(group['runs'])}",
            "Elo": with_range(**group["elo"], show="{:.0f}".format),
        }
        for label, group in groups.items()
    ]


def _record(label: str, group: Row) -> Row:
    return {
        "name": label,
        "seeds": len(group["runs"]),
        "parameters": group["parameters"],
        **{f"{key}_{end}": group[key][end] for key in FIGURES for end in group[key]},
        "certified": group["certified"],
        **{key: value for key, value in group["settings"].items() if key != "name"},
        **group["runs"][0]["training"],
    }


def _tables(runs: list[Row]) -> dict[str, list[Row]]:
    rates = [
        {"model": run["model"], "parameters": f"{run['parameters']:,}"}
        | {k: f"{percent(run['short'][k])} / {percent(run['long'][k])}" for k in run["short"]}
        | {"certificate": run["verdict"]}
        for run in runs
    ]
    games = [
        {"model": run["model"]}
        | {f"{side} v {rival}": Score(**run["matches"][rival][side]) for rival, side in MATCHES}
        | {"Elo": f"{run['elo']['elo']:.0f}"}
        for run in runs
    ]
    return {
        "Rates on short / long histories": rates,
        "Games won/drawn/lost; an illegal move loses": games,
    }
