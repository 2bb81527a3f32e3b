"""Whether a comparison of checkpoints is fair, and if it is not, why."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tictacformer.errors import InputError, quote
from tictacformer.storage.checkpoint import CheckpointInfo, load, read_info

# The settings that should be equal unless they are the experiment, and how a sentence names each.
SETTINGS = {
    "steps": "steps",
    "batch": "batch size",
    "learning_rate": "learning rate",
    "method": "method",
    "optimiser": "optimiser",
    "recipe": "recipe",
    "data": "data",
    "init": "first weights",
    "holdout": "holdout",
}
NAMES_SHOWN = 4
METHOD = "2.0"  # A training method is named after the release that brought it.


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
            load(path)
            training[name] = _settings(read_info(path))
        except InputError as error:
            withheld[name] = str(error).replace(str(path), name)
    return Fairness(withheld, training)


def method_of(training: Mapping[str, Any]) -> str:
    """How a run was trained, from its settings or from what its checkpoint says of it."""
    if "method" in training:
        return str(training["method"])
    if "edition" not in training:
        return "1.0"
    # 1.1 and 1.2 shared a shortcut past `forward`, which only some models could take.
    could = training.get("depth") == 1 and training.get("positions") != "rotary"
    could &= not any(training.get(other) for other in ("forward", "text", "model_file"))
    if training.get("shortcut", could):
        return "1.1 shortcut"
    return "1.1 forward" if training["edition"] == 2 else "1.2 forward"


def _settings(info: CheckpointInfo) -> dict[str, Any]:
    notes = info.training
    settings = {setting: notes.get(setting) for setting in SETTINGS} | {"steps": info.steps}
    if "batch" in notes:  # It came from `train`.
        settings["method"] = method_of(notes)
        settings["init"] = notes.get("init") or "random"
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
