"""An agent that searches, against OpenSpiel's MCTS: the score, and the CPU time of one move.

    python benchmarks/ultimate_search.py                     champion at 400, MCTS at 10,000
    python benchmarks/ultimate_search.py --simulations 0     the same agent with no search

Games start from the empty board, with the agent as X in every other one. Each is logged in
runs/ultimate-search as it ends, so a stopped benchmark goes on when it is started again.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch

from tictacformer.evaluation.matches import Score
from tictacformer.ultimate import UltimateGame, load_agent
from tictacformer.ultimate.game.openspiel import MctsPlayer


def play(players: dict, agent_side: str) -> dict:
    """One game, a move at a time, as a visitor to the app would meet it."""
    game, seconds = UltimateGame(), {name: [] for name in players}
    while not game.is_over:
        name = "agent" if game.to_move == agent_side else "mcts"
        started = time.process_time()
        (move,) = players[name].choose_moves([game])
        seconds[name].append(round(time.process_time() - started, 4))
        game = game.play(move)
    return {"side": agent_side, "moves": game.moves, "seconds": seconds}


def report(games: list[dict]) -> None:
    scores = [Score.of(game["side"], [UltimateGame(game["moves"])]) for game in games]
    score = sum(scores, Score())
    error = np.std([each.share for each in scores]) / np.sqrt(len(scores))
    print(f"wins/draws/losses {score}: {score.share:.1%} of the points, standard error {error:.1%}")
    for name in ("agent", "mcts"):
        times = 1000 * np.concatenate([game["seconds"][name] for game in games])
        median, slow = np.percentile(times, [50, 95])
        print(f"{name:6} CPU ms: mean {times.mean():.0f}, median {median:.0f}, 95% {slow:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", nargs="?", default="champion", help="a name or a checkpoint")
    parser.add_argument("--simulations", type=int, default=400)
    parser.add_argument("--mcts", type=int, default=10_000, metavar="SIMULATIONS")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--out", type=Path, default="runs/ultimate-search")
    options = parser.parse_args()
    torch.set_num_threads(1)

    agent = load_agent(options.agent).with_search(options.simulations)
    options.out.mkdir(parents=True, exist_ok=True)
    log = options.out / f"{Path(options.agent).stem}-{options.simulations}-{options.mcts}.jsonl"
    games = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    for number in range(len(games), options.games):
        players = {"agent": agent, "mcts": MctsPlayer(options.mcts, seed=number)}
        games.append(play(players, "XO"[number % 2]))
        with log.open("a") as file:
            print(json.dumps(games[-1]), file=file)
    report(games[: options.games])


if __name__ == "__main__":
    main()
