"""What to train, and for how long."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from tictacformer.errors import (
    MAX_SEED,
    InputError,
    check_choice,
    check_flag,
    check_number,
    check_path,
    check_whole,
    plain,
    quote,
)
from tictacformer.model.config import (
    DEFAULT_VARIANT,
    EXPERIMENTS,
    VARIANTS,
    ModelConfig,
    added_fields,
    changed_fields,
    check_for_the_game,
    check_limits,
    variant_config,
    variant_name,
)

RECIPES = ("solver", "imitation")
PRESET_STEPS = {"quick": 500, "default": 2_000, "full": 8_000}
# Each optimiser's usual learning rate, at a width of 32. Wider models take smaller steps.
OPTIMISERS = {"soap": 0.02, "adamw": 0.01, "sgd": 0.03}
# What `without` can take away, and what that does to the model's config.
PARTS = {"positions": False, "causal": False, "mlp": False, "residual": False, "norm": "none"}
SHAPE = ("depth", "width", "heads", "mlp_width", "activation", "positions", "norm")

MAX_STEPS = 1_000_000
MAX_BATCH = 50_000
MAX_HOLDOUT = 0.9
MAX_LEARNING_RATE = 10

# The version of the training method. A run begun under an earlier one is finished under it.
#   1  The solver's loss has no ranking, a context has one target, and a holdout does not include
#      the boards with X and O swapped.
#   2  Without the shortcut, batches are drawn as with it, and padding repeats an example.
#      Imitation trains on every game of a file, and so has no validation loss there.
EDITION = 3
TEXT_SIZE = {"depth": 2, "width": 64}  # for a text, unless the variant or an option gives another

_OTHER_SPELLINGS = {"pos": "positions", "mask": "causal", "res": "residual", "layernorm": "norm"}


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    variant: str = DEFAULT_VARIANT
    name: str | None = None  # of the run's files; usually the variant's
    recipe: str = "solver"
    preset: str = "default"
    seed: int = 0
    steps: int | None = None  # instead of the preset's

    # Each of these replaces the variant's own. `ModelConfig` says what they mean.
    depth: int | None = None
    width: int | None = None
    heads: int | None = None
    mlp_width: int | None = None
    activation: str | None = None
    positions: str | None = None
    norm: str | None = None
    without: tuple[str, ...] = ()  # any of `PARTS`
    # Values for the fields that a user has added to `ModelConfig`, by name.
    added: Mapping[str, Any] = field(default_factory=dict, hash=False)
    model_file: Path | None = None  # a copy of model/transformer.py to train instead

    optimiser: str = "soap"
    learning_rate: float | None = None  # the highest of the run; usually the optimiser's own
    batch: int | None = None  # contexts in a step; usually as many as keep a step quick
    forward: bool = False  # never take the shortcut, as a control for a model that cannot

    data: Path | None = None  # a game file, instead of generated games
    columns: str | None = None  # of that file; this and the next are as in `read_games`
    skip_bad: bool = False
    text: Path | None = None  # a text file, to train a character model instead
    holdout: float = 0.0  # the fraction of symmetry classes that is never labelled
    edition: int = field(default=EDITION, repr=False)

    def __post_init__(self) -> None:
        settled = {
            "variant": variant_name(self.variant),
            "recipe": check_choice("recipe", self.recipe, RECIPES),
            "preset": check_choice("preset", self.preset, PRESET_STEPS),
            "seed": check_whole("seed", self.seed, 0, MAX_SEED),
            "without": _parts(self.without),
            "added": _added(self.added),
            "optimiser": check_choice("optimiser", str(self.optimiser).lower(), OPTIMISERS),
            "forward": check_flag("forward", self.forward),
            "skip_bad": check_flag("skip_bad", self.skip_bad),
            "holdout": check_number("holdout", self.holdout, 0, MAX_HOLDOUT),
            "edition": check_whole("edition", self.edition, 1, EDITION),
        }
        if self.name is not None:
            settled["name"] = _run_name(self.name)
        if self.steps is not None:
            settled["steps"] = check_whole("steps", self.steps, 1, MAX_STEPS)
        if self.batch is not None:
            settled["batch"] = check_whole("batch", self.batch, 1, MAX_BATCH)
        if self.learning_rate is not None:
            rate = check_number("learning rate", self.learning_rate, 1e-9, MAX_LEARNING_RATE)
            settled["learning_rate"] = rate
        if self.model_file is not None:
            settled["model_file"] = check_path("model_file", self.model_file)
        if self.data is not None:
            settled["data"] = check_path("data", self.data)
        elif self.columns is not None or self.skip_bad:
            raise InputError("--columns and --skip-bad say how to read a game file. Add --data.")
        if self.text is not None:
            if self.data is not None or self.holdout:
                raise InputError(
                    "--data and --holdout are for the game. Leave them out with --text."
                )
            text = check_path("text", self.text)
            settled |= {"text": text, "recipe": "imitation"}
            settled.setdefault("name", "-".join(re.findall(r"\w+", text.stem))[:40] or "text")
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        for name, value in shape_settings(self.model_config()).items():
            if name in SHAPE and getattr(self, name) is not None:
                object.__setattr__(self, name, value)

    def changed(self, /, **settings: Any) -> "TrainConfig":
        """A copy with other settings: its own fields, or those added to `ModelConfig`."""
        own = {f.name: settings.pop(f.name) for f in fields(self) if f.name in settings}
        for name in settings:
            check_choice("setting", name, [*(f.name for f in fields(self)), *added_fields()])
        own["added"] = _added(own.get("added", self.added)) | settings
        return replace(self, **own)

    @classmethod
    def of(cls, model: ModelConfig) -> "TrainConfig":
        """The config that trains `model`. Unless it is a variant, its name says how it differs."""
        check_for_the_game(model)
        for variant, config in (VARIANTS | EXPERIMENTS).items():
            if config == model:
                return cls(variant=variant)
        usual = shape_settings(replace(VARIANTS["1-head"], width=model.width))
        usual["width"] = VARIANTS["1-head"].width
        changes = {k: v for k, v in shape_settings(model).items() if (k, v) not in usual.items()}
        return cls(variant="1-head").changed(name=describe("1-head", changes), **changes)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "TrainConfig":
        """The config that resumes a run, from its history's settings."""
        if settings.get("data") or settings.get("text"):
            raise InputError("This run trains on a file. Resume it with `train --resume`.")
        if settings.get("module"):
            raise InputError("This run trains a module of your own. Resume it from Python.")
        names = [*(f.name for f in fields(cls)), *added_fields()]
        given = {name: settings[name] for name in names if name in settings}
        if "model_file" in given:
            given["model_file"] = _named_file(given["model_file"])
        return cls().changed(**given)

    @property
    def run_name(self) -> str:
        return self.name or self.variant

    @property
    def total_steps(self) -> int:
        return PRESET_STEPS[self.preset] if self.steps is None else self.steps

    @property
    def peak_rate(self) -> float:
        usual = OPTIMISERS[self.optimiser] * min(1.0, 32 / self.model_config().width)
        return self.learning_rate or usual

    def model_config(self) -> ModelConfig:
        given = {name: value for name in SHAPE if (value := getattr(self, name)) is not None}
        removed: dict[str, Any] = {part: PARTS[part] for part in self.without}
        for part in given.keys() & removed.keys():
            if given[part] != "none":
                raise InputError(f"The {part} cannot be both {quote(given[part])} and taken away.")
        variant = variant_config(self.variant)
        if self.text is not None:
            usual = (
                name for name in TEXT_SIZE if getattr(variant, name) == getattr(ModelConfig, name)
            )
            given = {name: TEXT_SIZE[name] for name in usual} | given
        return check_limits(replace(variant, **given | removed, **self.added))

    def arguments(self) -> list[str]:
        """The options that make the `train` command do this."""
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        values |= {"without": ",".join(self.without) or None, "edition": None, "added": None}
        added = [f"--{name.replace('_', '-')}={value}" for name, value in self.added.items()]
        return added + [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in values.items()
            if value is not None and value is not False
        ]


def shape_settings(model: ModelConfig) -> dict[str, Any]:
    """A model's config in the terms of `TrainConfig`, as JSON."""
    return {
        **{name: getattr(model, name) for name in SHAPE},
        "mlp_width": int(model.mlp_width),
        "positions": model.position_kind,
        "without": [part for part in ("causal", "mlp", "residual") if not getattr(model, part)],
        **changed_fields(model),
    }


def describe(name: str, settings: Mapping[str, Any]) -> str:
    """A run's name with some of its settings, such as `2-head-width-8`."""
    for setting, value in settings.items():
        spelled = "-".join(value) or "nothing" if isinstance(value, list | tuple) else value
        name += f"-{setting.replace('_', '-')}-{spelled}"
    return name


def shipped_name(recipe: str, variant: str) -> str:
    return variant if recipe == "solver" else f"{recipe}/{variant}"


def _parts(parts: object) -> tuple[str, ...]:
    words = parts.split(",") if isinstance(parts, str) else parts
    if not isinstance(words, list | tuple | set):
        raise InputError(f"without takes some of {', '.join(PARTS)}, not {quote(parts)}.")
    spelled = (str(word).strip().lower() for word in words)
    chosen = {check_choice("part", _OTHER_SPELLINGS.get(w, w), PARTS) for w in spelled if w}
    return tuple(part for part in PARTS if part in chosen)


def _added(values: object) -> dict[str, Any]:
    """Check values for the fields added to `ModelConfig`, each against its default's type."""
    if not isinstance(values, Mapping):
        raise InputError(f"added is a dict of a ModelConfig's own fields, not {quote(values)}.")
    defaults, checked = added_fields(), {name: plain(value) for name, value in values.items()}
    for name, value in checked.items():
        if name not in defaults:
            raise InputError(
                f"ModelConfig has no added field {quote(name)}. Add it to the class itself, in "
                "model/config.py, so that a checkpoint can be opened with it."
            )
        if isinstance(defaults[name], bool):
            check_flag(name, value)
        elif isinstance(defaults[name], int | float):
            check_number(name, value, -1e30, 1e30)
        elif not isinstance(value, str | int | float | None):
            raise InputError(f"{name} must be a bool, a number or text, not {quote(value)}.")
    return checked


def _named_file(setting: object) -> Path:
    """The `--model-file` of this command that a run's settings describe."""
    from tictacformer.storage.model_files import named_files  # It imports torch.

    for file in named_files():
        if file.setting == setting:
            return file.path
    raise InputError("This run trains a model file. Give that file with --model-file to resume it.")


def _run_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]{0,199}", name):
        raise InputError(f"A run's name is letters, digits, and any of - _ . +, not {quote(name)}.")
    return name
