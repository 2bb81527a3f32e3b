"""Whether a comparison of checkpoints is fair, and if it is not, why."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tictacformer.errors import InputError, quote
from tictacformer.storage.checkpoint import CheckpointInfo, load_checked, read_info

# The settings that should be equal unless they are the experiment, and how a sentence names each.
SETTINGS = {
    "steps": "steps",
    "batch": "batch size",
    "learning_rate": "learning rate",
    "path": "path",
    "optimiser": "optimiser",
    "recipe": "recipe",
    "data": "data",
    "holdout": "holdout",
}
NAMES_SHOWN = 4


@dataclass(frozen=True)
class Fairness:
    withheld: dict[str, str]  # a model that must show no figure -> why
    training: dict[str, dict[str, Any]]  # each other model -> its `SETTINGS`; None if unrecorded

    @property
    def differences(self) -> dict[str, str]:
        """Each setting that differs -> a sentence that says which model had which value."""
        sentences = {}
        for setting, words in SETTINGS.items():
            by_value = defaultdict(list)
            for name, settings in self.training.items():
                by_value[_shown(settings[setting])].append(name)
            if len(by_value) > 1:
                values = (f"{value} for {_listed(names)}" for value, names in by_value.items())
                sentences[setting] = f"The runs differ in {words}: {'; '.join(values)}."
        return sentences


def check_fairness(checkpoints: Mapping[str, Path]) -> Fairness:
    """Check the named checkpoints that are to stand side by side.

    A model is withheld unless the weights and code at hand give the logits that it was saved with.
    """
    withheld, training = {}, {}
    for name, path in checkpoints.items():
        try:
            problem = load_checked(path)[1]
        except InputError as error:
            problem = str(error)
        if problem:
            withheld[name] = problem.replace(str(path), name)
        else:
            training[name] = _settings(read_info(path))
    return Fairness(withheld, training)


def _settings(info: CheckpointInfo) -> dict[str, Any]:
    notes = info.training
    settings = {setting: notes.get(setting) for setting in SETTINGS} | {"steps": info.steps}
    if "batch" in notes:  # It came from `train`.
        # Before version 1.2 the path was not recorded, but followed from these.
        could = info.config.depth == 1 and info.config.position_kind != "rotary"
        took_shortcut = notes.get("shortcut", could and not notes.get("forward"))
        settings["path"] = "shortcut" if took_shortcut else "forward"
        settings["data"] = notes.get("data") or "generated games"
    return settings


def _shown(value: object) -> str:
    if value is None:
        return "not recorded"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:g}"
    return quote(value, 100).strip("'")


def _listed(names: list[str]) -> str:
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
