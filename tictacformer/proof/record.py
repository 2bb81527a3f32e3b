"""What a proof has found, and the file that keeps it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from torch import nn

from tictacformer.data.tokenizer import TOKEN_NAMES
from tictacformer.errors import InputError, check_choice, check_number
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.games import parse_game
from tictacformer.proof.regions import CONTEXT_COUNT, GROUPS
from tictacformer.proof.search import CLAIMS
from tictacformer.storage.checkpoint import Checkpoint
from tictacformer.storage.files import Format, read_json, write_json

# A new order of GROUPS needs a new version, since an unfinished proof counts them.
FORMAT = Format(
    "proof",
    1,
    {
        "sha256": str,
        "rounding": float,
        "families": range(1, len(GROUPS) + 1),
        "windows": range(CONTEXT_COUNT + 1),
        "weakest": {
            claim: {"margin": float, "moves": str, "token": str, "wrong": bool} for claim in CLAIMS
        },
    },
    remedy="Prove the model again.",
)


@dataclass(frozen=True)
class Weakest:
    """The game with the least margin that was found for one claim."""

    margin: float  # the highest right logit less the highest wrong one
    moves: str  # the model is to move at the end of these
    token: str  # that wrong token
    wrong: bool  # whether the model's own `forward` puts it on top

    @property
    def explanation(self) -> str:
        if self.wrong:
            return describe_choice(parse_game(self.moves), TOKEN_NAMES.index(self.token))
        return f"{self.token} comes within {abs(self.margin):.2g} of the top logit."


@dataclass(frozen=True)
class Proof:
    sha256: str  # of the weights and the config, as in a checkpoint's metadata
    rounding: float  # a margin must be larger than this to count
    families: int  # how many of GROUPS are done
    windows: int  # how many contexts they hold
    weakest: dict[str, Weakest]  # for "safe" and for "best"

    @property
    def safe(self) -> bool:
        """Whether the top token is a safe move in every context that a legal game can give."""
        return self.holds("safe")

    @property
    def best(self) -> bool:
        return self.holds("best")

    @property
    def counterexample(self) -> Weakest | None:
        """For the weaker claim that fails: an unsafe move if there is one."""
        failed = (self.weakest[claim] for claim in CLAIMS if self._fails(claim))
        return next(failed, None)

    def holds(self, claim: str) -> bool:
        return self.windows == CONTEXT_COUNT and claim in self.weakest and not self._fails(claim)

    def refutes(self, claim: str) -> bool:
        return claim in self.weakest and self.weakest[claim].wrong

    def as_json(self) -> dict[str, Any]:
        example = self.counterexample
        return {
            "safe": self.safe,
            "best": self.best,
            "counterexample": example and {**asdict(example), "explanation": example.explanation},
            "least_margin": {c: self.weakest[c].margin if self.holds(c) else None for c in CLAIMS},
            **asdict(self),
        }

    def write(self, path: Path) -> None:
        write_json(path, FORMAT, self.as_json())

    @classmethod
    def read(cls, path: Path) -> "Proof":
        fields = read_json(path, FORMAT)
        weakest = {claim: Weakest(**found) for claim, found in fields["weakest"].items()}
        try:
            check_number("rounding", fields["rounding"], 0, 1e9)
            for found in weakest.values():
                parse_game(found.moves)
                check_choice("token", found.token, TOKEN_NAMES)
        except InputError as error:
            raise FORMAT.damaged(path, str(error).rstrip(".")) from error
        return cls(
            fields["sha256"], fields["rounding"], fields["families"], fields["windows"], weakest
        )

    def _fails(self, claim: str) -> bool:
        found = self.weakest.get(claim)
        return found is not None and (found.wrong or found.margin <= self.rounding)


def weights_hash(model: nn.Module) -> str:
    return str(Checkpoint.of(model).fields["reference"]["sha256"])
