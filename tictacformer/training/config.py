"""What to train, and for how long."""

from dataclasses import dataclass, replace
from pathlib import Path

from tictacformer.errors import MAX_SEED, check_choice, check_number, check_whole
from tictacformer.model.config import DEFAULT_VARIANT, VARIANTS, ModelConfig, variant_name

RECIPES = ("solver", "imitation")
PRESET_STEPS = {"quick": 500, "default": 2_000, "full": 8_000}
BATCH = 6_000  # labelled positions in one step
DEEP_BATCH = 750  # for several blocks, where each position needs a whole forward pass
MAX_STEPS = 1_000_000
MAX_HOLDOUT = 0.9


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    variant: str = DEFAULT_VARIANT
    recipe: str = "solver"
    preset: str = "default"
    seed: int = 0
    steps: int | None = None  # instead of the preset's

    # Each of these replaces the variant's own.
    depth: int | None = None
    width: int | None = None
    heads: int | None = None

    data: Path | None = None  # a game file, instead of generated games
    holdout: float = 0.0  # the share of symmetry classes that is never labelled

    def __post_init__(self) -> None:
        object.__setattr__(self, "variant", variant_name(self.variant))
        check_choice("recipe", self.recipe, RECIPES)
        check_choice("preset", self.preset, PRESET_STEPS)
        check_whole("seed", self.seed, 0, MAX_SEED)
        check_whole("steps", self.total_steps, 1, MAX_STEPS)
        check_number("holdout", self.holdout, 0, MAX_HOLDOUT)
        self.model_config()

    @property
    def total_steps(self) -> int:
        return PRESET_STEPS[self.preset] if self.steps is None else self.steps

    @property
    def batch(self) -> int:
        return BATCH if self.model_config().depth == 1 else DEEP_BATCH

    def model_config(self) -> ModelConfig:
        usual = VARIANTS[self.variant]
        return replace(
            usual,
            depth=usual.depth if self.depth is None else self.depth,
            width=usual.width if self.width is None else self.width,
            heads=usual.heads if self.heads is None else self.heads,
        )


def shipped_name(recipe: str, variant: str) -> str:
    return variant if recipe == "solver" else f"{recipe}/{variant}"
