"""The shape of a model, and the six variants that we compare."""

from dataclasses import dataclass

from tictacformer.errors import InputError, check_whole, quote

# Tokens 0 to 8 are X's moves, and 9 to 17 are O's.
START = 18
PAD = 19
VOCAB_SIZE = 20
WINDOW = 16  # how many tokens a model sees

DEFAULT_TEMPERATURE = 0.42
MAX_TEMPERATURE = 2.0

MAX_DEPTH = 6
MAX_WIDTH = 128
MAX_HEADS = 16


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    depth: int = 1  # blocks, one after another
    width: int = 32  # numbers in the residual stream at each place
    heads: int = 1

    # Each of these is one part that an ablation takes away.
    positions: bool = True
    causal: bool = True
    mlp: bool = True
    residual: bool = True

    def __post_init__(self) -> None:
        check_whole("depth", self.depth, 1, MAX_DEPTH)
        check_whole("width", self.width, 2, MAX_WIDTH)
        check_whole("heads", self.heads, 1, MAX_HEADS)
        if self.width % self.heads:
            raise InputError(
                f"{self.heads} heads do not divide a width of {self.width}. "
                "Choose a width that is a multiple of the heads."
            )
        for part in ("positions", "causal", "mlp", "residual"):
            if not isinstance(getattr(self, part), bool):
                raise InputError(f"{part} must be true or false.")

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def mlp_width(self) -> int:
        return 4 * self.width


VARIANTS = {
    "1-head": ModelConfig(),
    "2-head": ModelConfig(heads=2),
    "no-pos": ModelConfig(positions=False),
    "no-causal": ModelConfig(causal=False),
    "no-MLP": ModelConfig(mlp=False),
    "no-res": ModelConfig(residual=False),
}
ABLATIONS = tuple(name for name in VARIANTS if name.startswith("no-"))
DEFAULT_VARIANT = "2-head"
# Each variant ships twice: taught by the solver, and by plain next-move prediction.
SHIPPED = (*VARIANTS, *(f"imitation/{variant}" for variant in VARIANTS))


def variant_name(name: str) -> str:
    """The variant's own spelling of `name`, which may be in any letter case."""
    for variant in VARIANTS:
        if variant.lower() == name.lower():
            return variant
    raise InputError(f"Unknown variant {quote(name)}. Choose from {', '.join(VARIANTS)}.")
