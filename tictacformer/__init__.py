"""A 14,000-parameter GPT that plays fading tic-tac-toe, checked against perfect play.

The names below are the public interface, with those of `tictacformer.interpret` and
`tictacformer.ultimate`. Each is imported on first use, so that asking the solver loads no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tictacformer.storage import symlinks

symlinks.import_without_them()

__version__ = "2.0.0"

if TYPE_CHECKING:
    from tictacformer.data.generator import generate_games
    from tictacformer.data.tokenizer import TOKEN_NAMES, encode
    from tictacformer.errors import InputError
    from tictacformer.evaluation.certificate import certify
    from tictacformer.evaluation.predictions import predict
    from tictacformer.evaluation.report import evaluate
    from tictacformer.game_files.reader import read_games
    from tictacformer.games import ClassicGame, FadingGame, format_game, parse_game
    from tictacformer.model.config import ModelConfig
    from tictacformer.model.transformer import Transformer
    from tictacformer.proof.prover import prove
    from tictacformer.script.train import train
    from tictacformer.solvers.perfect import solve
    from tictacformer.storage.checkpoint import load, save
    from tictacformer.training.config import TrainConfig
    from tictacformer.training.labelled import labelled_batch

__all__ = [
    "TOKEN_NAMES",
    "ClassicGame",
    "FadingGame",
    "InputError",
    "ModelConfig",
    "TrainConfig",
    "Transformer",
    "certify",
    "encode",
    "evaluate",
    "format_game",
    "generate_games",
    "labelled_batch",
    "load",
    "parse_game",
    "predict",
    "prove",
    "read_games",
    "save",
    "solve",
    "train",
]

_HOMES = {
    "training.labelled": ("labelled_batch",),
    "game_files.reader": ("read_games",),
    "data.generator": ("generate_games",),
    "data.tokenizer": ("TOKEN_NAMES", "encode"),
    "errors": ("InputError",),
    "evaluation.certificate": ("certify",),
    "evaluation.predictions": ("predict",),
    "evaluation.report": ("evaluate",),
    "games": ("ClassicGame", "FadingGame", "format_game", "parse_game"),
    "storage.checkpoint": ("load", "save"),
    "model.config": ("ModelConfig",),
    "model.transformer": ("Transformer",),
    "proof.prover": ("prove",),
    "solvers.perfect": ("solve",),
    "training.config": ("TrainConfig",),
    "script.train": ("train",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
