"""Ultimate's agents against random play or OpenSpiel's MCTS: the score, and CPU time a move.

    python benchmarks/ultimate_strength.py                  every shipped agent against random play
    python benchmarks/ultimate_strength.py champion --mcts 10000 --simulations 400

Games start from the empty board, with the agent as X in every other one.
"""

import argparse
import time

import numpy as np
import torch

from tictacformer.evaluation.matches import RandomPlayer, Score, play_match
from tictacformer.ultimate import AGENT_NAMES, UltimateGame, load_agent


class OpenSpielMcts:
    """One game's opponent: c = 2, one random rollout a leaf, solver on, `simulations` an action.

    OpenSpiel plays a free move as two actions, board then cell, and any other as its cell.
    """

    def __init__(self, simulations: int, seed: int) -> None:
        import pyspiel

        rules = pyspiel.load_game("ultimate_tic_tac_toe")
        self.state = rules.new_initial_state()
        self.bot = pyspiel.MCTSBot(
            rules,
            pyspiel.RandomRolloutEvaluator(1, seed),
            uct_c=2.0,
            max_simulations=simulations,
            max_memory_mb=1000,
            solve=True,
            seed=seed,
            verbose=False,
        )

    def choose(self, game: UltimateGame) -> int:
        if not is_free(game):
            return 9 * game.allowed_boards[0] + self.bot.step(self.state)
        board = self.bot.step(self.state)
        return 9 * board + self.bot.step(self.state.child(board))

    def observe(self, game: UltimateGame, move: int) -> None:
        for action in divmod(move, 9) if is_free(game) else [move % 9]:
            self.state.apply_action(action)


def is_free(game: UltimateGame) -> bool:
    return not game.moves or game.board_results[game.moves[-1] % 9] is not None


def against_mcts(name: str, simulations: int, mcts_simulations: int, games: int) -> None:
    agent, scores, seconds = load_agent(name), [], {name: [], "MCTS": []}
    for number in range(games):
        game, side, mcts = UltimateGame(), "XO"[number % 2], OpenSpielMcts(mcts_simulations, number)
        while not game.is_over:
            started, is_agent = time.process_time(), game.to_move == side
            move = agent.choose(game, simulations) if is_agent else mcts.choose(game)
            seconds[name if is_agent else "MCTS"].append(time.process_time() - started)
            mcts.observe(game, move)
            game = game.play(move)
        scores.append(Score.of(side, [game]))
    score = sum(scores, Score())
    error = np.std([each.share for each in scores]) / np.sqrt(games)
    print(f"wins/draws/losses {score}: {score.share:.1%} of the points, standard error {error:.1%}")
    for player, times in seconds.items():
        print(f"{player}: {1000 * np.mean(times):.0f} ms of CPU a move")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agents", nargs="*", default=AGENT_NAMES, help="names or checkpoints")
    parser.add_argument("--simulations", type=int, default=0, help="of the agent's own search")
    parser.add_argument("--mcts", type=int, metavar="SIMULATIONS", help="in place of random play")
    parser.add_argument("--games", type=int, help="default: 1,000, or 100 with --mcts")
    options = parser.parse_args()
    torch.set_num_threads(1)

    for name in options.agents:
        if options.mcts:
            against_mcts(name, options.simulations, options.mcts, options.games or 100)
        else:
            player = load_agent(name).with_search(options.simulations)
            starts = [UltimateGame()] * ((options.games or 1000) // 2)
            print(f"{name:14} wins/draws/losses {play_match(player, RandomPlayer(0), starts)}")


if __name__ == "__main__":
    main()
