"""The hyperparameters of a training run, and those of the shipped agents."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from tictacformer.errors import MAX_SEED, InputError, check_choice, check_number, check_whole
from tictacformer.ultimate.agents import ALGORITHMS, LAST_TEMPERATURE, Algorithm
from tictacformer.ultimate.network import NetworkConfig


@dataclass(frozen=True, kw_only=True)
class AgentConfig:
    """A step is one move chosen by a network that is learning."""

    algorithm: Algorithm
    steps: int
    seed: int = 0
    network: NetworkConfig = field(default_factory=NetworkConfig)
    augment: bool = False  # data augmentation: a random symmetry for each position
    tied: bool = False  # tie the weights, so that the network is equivariant to the symmetries
    population: bool = False  # also play past selves and their exploiters
    bfloat16: bool = False  # mixed precision: for the matrix products; the weights stay float32

    # One round plays `horizon` moves in each of `games` games, and then learns.
    games: int = 512
    horizon: int = 16
    batch_size: int = 1024
    reuse: int = 1  # PPO's epochs, or Q-learning's replay ratio
    discount: float = 1.0

    muon: bool = False  # Muon for the hidden matrices, in place of Adam
    learning_rate: float = 2e-3
    # Epsilon in Q-learning, the temperature in refined Q-learning, the entropy bonus in the others.
    # It is annealed linearly from the first value to the last.
    first_exploration: float = 0.02
    last_exploration: float = 0.004

    replay_size: int = 50_000  # DQN and Double DQN
    target_rate: float = 0.3  # the target network's soft update (Polyak averaging), often τ
    gae_lambda: float = 0.75  # λ in GAE (A2C and PPO), and in Q(λ) (refined Q-learning)
    clip: float = 0.2  # PPO

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_whole("steps", self.steps, 1, 10**12)
        check_whole("seed", self.seed, 0, MAX_SEED)
        check_whole("games", self.games, 2, 65_536)
        check_whole("horizon", self.horizon, 1, 128)
        check_whole("batch_size", self.batch_size, 2, 65_536)
        check_whole("reuse", self.reuse, 1, 64)
        check_whole("replay_size", self.replay_size, self.round_steps, 10_000_000)
        for name in (
            *("discount", "learning_rate", "first_exploration", "last_exploration"),
            *("target_rate", "gae_lambda", "clip"),
        ):
            check_number(name, getattr(self, name), 0, 1)
        if self.tied and self.network.width % 8:
            raise InputError(
                f"Tied weights need a width that is a multiple of 8, not {self.network.width}."
            )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """The config that a run's saved settings describe."""
        try:
            given = {each.name: settings[each.name] for each in fields(cls)}
            given["network"] = NetworkConfig(**settings["network"])
            return cls(**given)
        except (KeyError, TypeError) as error:
            raise InputError(
                "The run's saved settings are not an Ultimate agent's. Use --overwrite to "
                "replace it, or choose another --out folder."
            ) from error

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values for some of its fields, or of its network's."""
        shape = {name: changes[name] for name in changes.keys() & asdict(self.network)}
        network = replace(self.network, **shape)
        own = {name: value for name, value in changes.items() if name not in shape}
        if self.algorithm == "ddqn-lambda" and self.tied and network.width % 8:
            own = {"tied": False, "augment": True} | own  # the other way to use the symmetries
        return replace(self, network=network, **own)

    @property
    def round_steps(self) -> int:
        return self.games * self.horizon

    @property
    def rounds(self) -> int:
        """`steps`, rounded up to whole rounds."""
        return -(-self.steps // self.round_steps)

    def exploration(self, progress: float) -> float:
        return self.first_exploration + progress * (self.last_exploration - self.first_exploration)


_DQN = AgentConfig(
    algorithm="dqn",
    steps=6_000_000,
    horizon=1,
    batch_size=512,
    learning_rate=4e-3,
    first_exploration=0.3,
    last_exploration=0.1,
)
_PPO = AgentConfig(algorithm="ppo", steps=6_000_000, batch_size=512, learning_rate=6e-3)

AGENT_CONFIGS = {
    "dqn": _DQN,
    "ddqn": replace(_DQN, algorithm="ddqn"),
    "a2c": replace(_PPO, algorithm="a2c", games=128, horizon=8),
    "ppo": _PPO,
    "ddqn-refined": AgentConfig(
        algorithm="ddqn-lambda",
        steps=17_500_000,
        network=NetworkConfig(width=72, blocks=3, residual=True),
        tied=True,
        horizon=24,
        batch_size=1536,
        muon=True,
        learning_rate=5e-3,
        first_exploration=0.055,
        last_exploration=LAST_TEMPERATURE,
        gae_lambda=0.87,
    ),
    "champion": replace(
        _PPO,
        steps=26_000_000,
        network=NetworkConfig(width=96, blocks=3, residual=True),
        tied=True,
        batch_size=2048,
        muon=True,
        learning_rate=5e-3,
        first_exploration=0.03,
        gae_lambda=0.8,
    ),
}

# It starts from trained weights, and takes their network's shape.
EXPLOITER = AgentConfig(
    algorithm="ppo",
    steps=5_000_000,
    games=1024,
    horizon=8,
    muon=True,
    last_exploration=0.002,
    gae_lambda=0.6,
)
