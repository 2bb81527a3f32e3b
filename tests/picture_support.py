"""Models that between them have every part removed and every option chosen."""

from model_support import scrambled

from tictacformer import ModelConfig, load

SIX = ("1-head", "2-head", "no-pos", "no-causal", "no-MLP", "no-res")
OPTIONS = {
    "rotary": ModelConfig(depth=2, heads=4, positions="rotary", norm="after", activation="gelu"),
    "waves": ModelConfig(width=9, heads=3, positions="sinusoidal", norm="none", activation="tanh"),
    "linear": ModelConfig(mlp_width=7, activation="none", causal=False),
    "bare": ModelConfig(depth=3, positions=False, mlp=False, residual=False, norm="after"),
}
MODELS = {name: load(name) for name in SIX} | {n: scrambled(c) for n, c in OPTIONS.items()}
