"""The shape of a model, and the variants that we compare."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from tictacformer.errors import InputError, check_choice, check_flag, check_whole, plain, quote

# Tokens 0 to 8 are X's moves, and 9 to 17 are O's.
START = 18
PAD = 19
VOCAB_SIZE = 20
CONTEXT_LENGTH = 16  # how many tokens a model of the game sees

DEFAULT_TEMPERATURE = 0.42
MAX_TEMPERATURE = 2.0

# A command keeps its `--model-file` paths in the environment, so that its workers inherit them.
MODEL_FILES_VARIABLE = "TICTACFORMER_MODEL_FILES"

# The largest model that we train, or open from a checkpoint. See `check_limits`.
MAX_DEPTH = 6
MAX_WIDTH = 128
MAX_HEADS = 16
MAX_MLP_WIDTH = 1024
MAX_ALPHABET = 20_000  # this and the next are for a character model
MAX_CONTEXT_LENGTH = 1024
_MAX_SIZE = 500_000  # of any one number in a config

# The first of each is the default. alternatives.py has the others.
ACTIVATIONS = ("relu", "gelu", "gelu-tanh", "tanh", "none")
POSITIONS = ("learned", "sinusoidal", "rotary", "none")
NORMS = ("before", "after", "none")


class _DefaultWidth(int):
    """Marks an MLP width as the default, so that `replace(config, width=64)` recomputes it."""


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    depth: int = 1  # blocks, one after another
    width: int = 32  # numbers in the residual stream of each token
    heads: int = 1

    # Each of these is one part that an ablation takes away.
    positions: bool | str = True  # learned; or else "sinusoidal" or "rotary"
    causal: bool = True
    mlp: bool = True
    residual: bool = True

    mlp_width: int = _DefaultWidth()  # neurons; usually four times the width
    activation: str = "relu"
    norm: str = "before"  # LayerNorm "before" each part (pre-norm), "after" it, or "none"

    vocab_size: int = VOCAB_SIZE  # how many different tokens there are
    context_length: int = CONTEXT_LENGTH  # how many tokens the model sees at once

    # Add a field of your own here, with a default: `train` keeps it, and gains an option for it.

    def __post_init__(self) -> None:
        checked: dict[str, object] = {
            "depth": check_whole("depth", self.depth, 1, _MAX_SIZE),
            "width": check_whole("width", self.width, 2, _MAX_SIZE),
            "heads": check_whole("heads", self.heads, 1, _MAX_SIZE),
            "vocab_size": check_whole("vocab_size", self.vocab_size, 1, _MAX_SIZE),
            "context_length": check_whole("context_length", self.context_length, 1, _MAX_SIZE),
        }
        if isinstance(self.mlp_width, _DefaultWidth | None):
            checked["mlp_width"] = _DefaultWidth(4 * self.width)
        else:
            checked["mlp_width"] = check_whole("mlp_width", self.mlp_width, 1, _MAX_SIZE)
        for part in ("causal", "mlp", "residual"):
            checked[part] = check_flag(part, getattr(self, part))
        if isinstance(plain(self.positions), bool):
            checked["positions"] = bool(self.positions)
        else:
            kind = _choice("positions", self.positions, POSITIONS)
            checked["positions"] = {"learned": True, "none": False}.get(kind, kind)
        checked["activation"] = _choice("activation", self.activation, ACTIVATIONS)
        checked["norm"] = _choice("norm", self.norm, NORMS)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

        if self.width % self.heads:
            raise InputError(
                f"{self.heads} heads do not divide a width of {self.width}. "
                "Choose a width that is a multiple of the heads."
            )
        if self.positions == "rotary" and self.head_width % 2:
            raise InputError(
                f"Rotary positions turn a head's numbers in pairs, and these heads have "
                f"{self.head_width}. Choose a width that is a multiple of twice the heads."
            )

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def is_for_the_game(self) -> bool:
        return (self.vocab_size, self.context_length) == (VOCAB_SIZE, CONTEXT_LENGTH)

    @property
    def pad_token(self) -> int:
        """Only the game's vocabulary has one. In any other this is -1, which no token equals."""
        return PAD if self.vocab_size == VOCAB_SIZE else -1

    @property
    def position_kind(self) -> str:
        """One of `POSITIONS`."""
        if isinstance(self.positions, str):
            return self.positions
        return "learned" if self.positions else "none"


_OWN_FIELDS = (
    *("depth", "width", "heads", "positions", "causal", "mlp", "residual"),
    *("mlp_width", "activation", "norm", "vocab_size", "context_length"),
)


def added_fields(config: ModelConfig | None = None) -> dict[str, Any]:
    """The fields that a user has added to `ModelConfig`: `config`'s values, or the defaults."""
    config = config or ModelConfig()
    return {f.name: getattr(config, f.name) for f in fields(config) if f.name not in _OWN_FIELDS}


def changed_fields(config: ModelConfig) -> dict[str, Any]:
    """Those of the added fields that are not at their defaults."""
    defaults = added_fields().items()
    return {name: v for name, v in added_fields(config).items() if (name, v) not in defaults}


def config_from(stored: Mapping[str, Any]) -> ModelConfig:
    """The config that a file describes."""
    for name in sorted(stored.keys() - {field.name for field in fields(ModelConfig)}):
        raise InputError(
            f"Its config has the field {quote(name)}, which ModelConfig lacks. Add that field to "
            "model/config.py, as it was when the model was trained."
        )
    return ModelConfig(**stored)


def check_limits(config: ModelConfig) -> ModelConfig:
    """Refuse a size from a file or an argument that would take too much memory or time."""
    check_whole("depth", config.depth, 1, MAX_DEPTH)
    check_whole("width", config.width, 2, MAX_WIDTH)
    check_whole("heads", config.heads, 1, MAX_HEADS)
    check_whole("mlp_width", config.mlp_width, 1, MAX_MLP_WIDTH)
    return config


def check_for_the_game(config: ModelConfig) -> ModelConfig:
    if not config.is_for_the_game:
        raise InputError(
            f"This model has a vocabulary of {config.vocab_size:,} tokens and a context length of "
            f"{config.context_length:,}, where the game needs {VOCAB_SIZE} and {CONTEXT_LENGTH}. "
            "For a model of text, use `tictacformer complete`."
        )
    return config


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    spelled = value.lower() if isinstance(value, str) else value
    check_choice(name, spelled, choices)
    return str(spelled)


# Add a line, and `python train.py --variant NAME` trains it.
VARIANTS = {
    "1-head": ModelConfig(),
    "2-head": ModelConfig(heads=2),
    "no-pos": ModelConfig(positions=False),
    "no-causal": ModelConfig(causal=False),
    "no-MLP": ModelConfig(mlp=False),
    "no-res": ModelConfig(residual=False),
}
DEFAULT_VARIANT = "2-head"

# The controls of the study's comparisons. They train by name, but are not in `--variant all`.
EXPERIMENTS = {
    "no-MLP-wide": ModelConfig(mlp=False, width=53),
    "no-norm": ModelConfig(norm="none"),
    "4-block": ModelConfig(depth=4),
    "4-block-no-res": ModelConfig(depth=4, residual=False),
    "4-block-no-norm": ModelConfig(depth=4, norm="none"),
    "smallest": ModelConfig(heads=4, width=20),
}


def variant_name(name: str) -> str:
    """The variant's own spelling of `name`, which may be in any letter case."""
    known = [*VARIANTS, *EXPERIMENTS]
    for variant in known:
        if variant.lower() == str(name).lower():
            return variant
    raise InputError(f"Unknown variant {quote(name)}. Choose from {', '.join(known)}.")


def variant_config(name: str) -> ModelConfig:
    return (EXPERIMENTS | VARIANTS)[variant_name(name)]
