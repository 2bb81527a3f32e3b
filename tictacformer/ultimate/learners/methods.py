"""From a config to the algorithm that it names."""

from tictacformer.ultimate.agents import Q_LEARNERS
from tictacformer.ultimate.learners.configs import AgentConfig
from tictacformer.ultimate.learners.foresight import Foresight
from tictacformer.ultimate.learners.policy_gradient import PolicyGradient
from tictacformer.ultimate.learners.q_learning import QLearning
from tictacformer.ultimate.network.layers import Network


def method_for(network: Network, config: AgentConfig) -> QLearning | PolicyGradient | Foresight:
    """Its `train_round` plays `config.horizon` moves in every game of an arena, and learns."""
    if config.algorithm == "foresight":
        return Foresight(network, config)
    return (QLearning if config.algorithm in Q_LEARNERS else PolicyGradient)(network, config)
