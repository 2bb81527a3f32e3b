"""The options of a run, checked. The defaults that this leaves open are in train.py."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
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
    MAX_CONTEXT_LENGTH,
    VARIANTS,
    VOCAB_SIZE,
    ModelConfig,
    added_fields,
    changed_fields,
    check_for_the_game,
    check_limits,
    variant_config,
    variant_name,
)

RECIPES = ("solver", "imitation")
PRESETS = ("quick", "default", "full")
OPTIMISERS = ("soap", "adamw", "sgd")
# What `without` can take away, and what that does to the model's config.
PARTS = {"positions": False, "causal": False, "mlp": False, "residual": False, "norm": "none"}
SHAPE = ("depth", "width", "heads", "mlp_width", "activation", "positions", "norm")

MAX_STEPS = 1_000_000
MAX_BATCH = 50_000
MAX_HOLDOUT = 0.9
MAX_LEARNING_RATE = 10

# For a text, unless the variant or an option gives another.
TEXT_SIZE = {"depth": 2, "width": 64, "context_length": 64}

_OTHER_SPELLINGS = {"pos": "positions", "mask": "causal", "res": "residual", "layernorm": "norm"}


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    variant: str | None = None  # usually 2-head
    init: str | None = None  # a shipped name or a checkpoint, whose weights to start from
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
    context_length: int | None = None  # only for a text
    without: tuple[str, ...] = ()  # any of `PARTS`
    # Values for the fields that a user has added to `ModelConfig`, by name.
    added: Mapping[str, Any] = field(default_factory=dict, hash=False)
    model_file: Path | None = None  # a copy of model/transformer.py to train instead

    optimiser: str = "soap"
    learning_rate: float | None = None  # the highest of the run
    batch: int | None = None  # contexts in a step

    data: Path | None = None  # a game file, instead of generated games
    columns: str | None = None  # of that file; this and the next are as in `read_games`
    skip_bad: bool = False
    text: Path | Sequence[Path] | None = None  # one or more files, for a character model
    holdout: float = 0.0  # the fraction of symmetry classes that is never labelled
    holdout_swaps_sides: bool = field(default=True, repr=False)  # False in a run that 1.0 began

    def __post_init__(self) -> None:
        settled: dict[str, Any] = {
            "recipe": check_choice("recipe", self.recipe, RECIPES),
            "preset": check_choice("preset", self.preset, PRESETS),
            "seed": check_whole("seed", self.seed, 0, MAX_SEED),
            "without": _parts(self.without),
            "added": _added(self.added),
            "optimiser": check_choice("optimiser", str(self.optimiser).lower(), OPTIMISERS),
            "skip_bad": check_flag("skip_bad", self.skip_bad),
            "holdout": check_number("holdout", self.holdout, 0, MAX_HOLDOUT),
        }
        for name, check in _OPTIONAL.items():
            if (value := getattr(self, name)) is not None:
                settled[name] = check(value)
        if self.data is None and (self.columns is not None or self.skip_bad):
            raise InputError("--columns and --skip-bad say how to read a game file. Add --data.")
        if self.text is not None:
            settled["recipe"] = "imitation"
            if self.data is not None or self.holdout:
                raise InputError("--data and --holdout are for the game, and not for --text.")
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        for name, value in shape_settings(self.model_config()).items():
            if name in SHAPE and getattr(self, name) is not None:
                object.__setattr__(self, name, value)

    @classmethod
    def of(cls, config: "TrainConfig | ModelConfig | str", /, **settings: Any) -> "TrainConfig":
        """`config` with other settings: its own fields, or those added to `ModelConfig`."""
        if isinstance(config, ModelConfig):
            settings = _settings_of(config, bool(settings.get("text"))) | settings
            config = cls()
        elif isinstance(config, str):
            config = cls(variant=config)
        elif not isinstance(config, TrainConfig):
            raise InputError(
                f"train takes a TrainConfig, a ModelConfig or a variant, not {quote(config)}. "
                "For a module of your own, call train(TrainConfig(), model=yours)."
            )
        own = {f.name: settings.pop(f.name) for f in fields(cls) if f.name in settings}
        for name in settings:
            check_choice("setting", name, [*(f.name for f in fields(cls)), *added_fields()])
        own["added"] = _added(own.get("added", config.added)) | settings
        return replace(config, **own)

    @property
    def texts(self) -> tuple[Path, ...]:
        return (self.text,) if isinstance(self.text, Path) else tuple(self.text or ())

    @property
    def run_name(self) -> str:
        """The name that was given, or else the text's, the variant's or the first weights'."""
        files = self.texts or ([Path(self.init)] if self.init and not self.variant else [])
        if self.name or not files:
            return self.name or self.variant or DEFAULT_VARIANT
        return "-".join(re.findall(r"\w+", " ".join(file.stem for file in files)))[:40] or "text"

    def model_config(self, alphabet_size: int = 0) -> ModelConfig:
        """The model to train. Only once its text is read is a character model's alphabet known."""
        initial = _config_of(self.init, bool(self.text)) if self.init else None
        given = {n: v for n in (*SHAPE, "context_length") if (v := getattr(self, n)) is not None}
        removed: dict[str, Any] = {part: PARTS[part] for part in self.without}
        for part in given.keys() & removed.keys():
            if given[part] != "none":
                raise InputError(f"The {part} cannot be both {quote(given[part])} and taken away.")
        base = variant_config(self.variant or DEFAULT_VARIANT)
        if initial and not self.variant:
            base = initial
        elif self.text:
            usual = (n for n in TEXT_SIZE if getattr(base, n) == getattr(ModelConfig, n))
            given = {name: TEXT_SIZE[name] for name in usual} | given
        model = check_limits(replace(base, **given | removed, **self.added))
        if initial:
            for name, value in asdict(initial).items():
                if name != "vocab_size" and value != getattr(model, name):
                    raise InputError(
                        f"{self.init} has {name} {value}, and the options ask for "
                        f"{getattr(model, name)}. With --init, leave out those of the model."
                    )
        if not self.text:
            return check_for_the_game(model)
        return replace(model, vocab_size=alphabet_size or VOCAB_SIZE)

    def arguments(self) -> list[str]:
        """The options that make the `train` command do this."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.repr}
        values |= {"without": ",".join(self.without) or None, "added": None, "text": None}
        given = [(n, v) for n, v in values.items() if v is not None and v is not False]
        return [
            *(f"--{n.replace('_', '-')}" + ("" if v is True else f"={v}") for n, v in given),
            *(f"--{name.replace('_', '-')}={value}" for name, value in self.added.items()),
            *(f"--text={path}" for path in self.texts),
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


def _settings_of(model: ModelConfig, for_text: bool) -> dict[str, Any]:
    """The settings that train `model`. Unless it is a variant, its name says how it differs."""
    if for_text:
        if model.vocab_size != VOCAB_SIZE:
            raise InputError("A text decides the model's vocabulary, so leave out vocab_size.")
        return {"context_length": model.context_length, **shape_settings(model)}
    check_for_the_game(model)
    for variant, config in (VARIANTS | EXPERIMENTS).items():
        if config == model:
            return {"variant": variant}
    usual = shape_settings(replace(VARIANTS["1-head"], width=model.width))
    usual["width"] = VARIANTS["1-head"].width
    changes = {k: v for k, v in shape_settings(model).items() if (k, v) not in usual.items()}
    return {"variant": "1-head", "name": describe("1-head", changes), **changes}


def _config_of(init: str, for_text: bool) -> ModelConfig:
    # These import torch, which `--help` should not wait for.
    from tictacformer.language.characters import read_character_info
    from tictacformer.storage.checkpoint import locate, read_info

    return read_character_info(locate(init))[0] if for_text else read_info(init).config


def _texts(text: object) -> Path | tuple[Path, ...]:
    if isinstance(text, list | tuple) and text:
        return tuple(check_path("text", path) for path in text)
    return check_path("text", text)


def _init(init: object) -> str:
    """A shipped name stays text, and a path cannot be mistaken for one."""
    path = check_path("init", init)
    return init if isinstance(init, str) else str(path.absolute())


def _run_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]{0,199}", name):
        raise InputError(f"A run's name is letters, digits, and any of - _ . +, not {quote(name)}.")
    return name


# The check of each setting that may be None.
_OPTIONAL: dict[str, Callable[[Any], Any]] = {
    "variant": variant_name,
    "init": _init,
    "name": _run_name,
    "steps": lambda steps: check_whole("steps", steps, 1, MAX_STEPS),
    "context_length": lambda length: check_whole("context_length", length, 1, MAX_CONTEXT_LENGTH),
    "model_file": lambda path: check_path("model_file", path),
    "learning_rate": lambda rate: check_number("learning rate", rate, 1e-9, MAX_LEARNING_RATE),
    "batch": lambda batch: check_whole("batch", batch, 1, MAX_BATCH),
    "data": lambda path: check_path("data", path),
    "text": _texts,
}
