"""Ultimate agents against random play and OpenSpiel's MCTS, from the empty board, both sides.

python benchmarks/ultimate_strength.py                  every shipped agent against random
python benchmarks/ultimate_strength.py champion --mcts 1000
"""

import argparse

import torch

from tictacformer.evaluation.matches import RandomPlayer, play_match
from tictacformer.ultimate import AGENT_NAMES, UltimateGame, load_agent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agents", nargs="*", default=AGENT_NAMES, help="names or checkpoints")
    parser.add_argument("--mcts", type=int, metavar="SIMULATIONS", help="in place of random play")
    parser.add_argument("--games", type=int, help="default: 1,000, or 200 with --mcts")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)

    starts = [UltimateGame()] * ((options.games or (200 if options.mcts else 1000)) // 2)
    for name in options.agents:
        if options.mcts:
            from tictacformer.ultimate.game.openspiel import MctsPlayer

            score = play_match(load_agent(name), MctsPlayer(options.mcts, options.seed), starts)
        else:
            score = play_match(load_agent(name), RandomPlayer(options.seed), starts)
        print(
            f"{name:14} wins/draws/losses {score!s:12} "
            f"wins {score.wins / score.games:6.1%}   points {score.share:6.1%}"
        )


if __name__ == "__main__":
    main()
