"""Build the learning algorithm that a config names."""

from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.policy_gradient import PolicyGradient
from tictacformer.ultimate.learners.q_learning import QLearning
from tictacformer.ultimate.learners.refined_q import RefinedQLearning
from tictacformer.ultimate.network.layers import Network

Method = QLearning | RefinedQLearning | PolicyGradient
METHODS: dict[str, type[Method]] = {
    "dqn": QLearning,
    "ddqn": QLearning,
    "ddqn-lambda": RefinedQLearning,
    "a2c": PolicyGradient,
    "ppo": PolicyGradient,
}


def method_for(network: Network, config: AgentConfig) -> Method:
    """Its `train_round` plays `config.horizon` moves in every game of an arena, and learns."""
    return METHODS[config.algorithm](network, config)
