"""From a recipe to the algorithm that it names."""

from tictacformer.ultimate.method import Method
from tictacformer.ultimate.network import Network
from tictacformer.ultimate.policy_gradient import PolicyGradient
from tictacformer.ultimate.q_learning import QLearning
from tictacformer.ultimate.recipes import Q_LEARNERS, Recipe


def method_for(network: Network, recipe: Recipe) -> Method:
    return (QLearning if recipe.algorithm in Q_LEARNERS else PolicyGradient)(network, recipe)
