"""How often `explain` names the right marks: `python benchmarks/explanations.py [MODEL...]`.

The right marks for an immediate win or a forced block are the two on its line. A deep move is any
other, and should seldom get a reason. The untrained model is the control, and should never get one.
"""

import argparse
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from explanation_support import games_by_tactic, tactic

from tictacformer import FadingGame, ModelConfig, Transformer, load
from tictacformer.interpret import explain
from tictacformer.model.transformer import untrained


def report(title: str, model: Transformer, games: dict[str, list[FadingGame]]) -> None:
    start = time.process_time()
    found = {kind: [explain(model, game) for game in some] for kind, some in games.items()}
    count = len(games["win"])
    milliseconds = (time.process_time() - start) / (3 * count) * 1000

    def right(kind: str) -> float:
        answers = zip(games[kind], found[kind], strict=True)
        return sum(tactic(game) == (e.kind, e.marks, e.move) for game, e in answers) / count

    deep = sum(bool(explanation.marks) for explanation in found["deep"]) / count
    print(
        f"{title}: the right pair in {right('win'):.1%} of wins and {right('block'):.1%} of blocks;"
        f" a reason for {deep:.1%} of deep moves; {milliseconds:.0f} CPU ms each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["2-head", "by-hand", "no-pos", "untrained"])
    parser.add_argument("--games", type=int, default=200, help="of each kind")
    given = parser.parse_args()
    torch.set_num_threads(1)
    print("Targets for 2-head: 95% of wins and 90% of blocks")
    for name in given.models:
        model = untrained(ModelConfig(heads=2)) if name == "untrained" else load(name)
        report(f"{name}, six marks", model, games_by_tactic(given.games))
        report(f"{name}, fewer", model, games_by_tactic(given.games, "short", full_board=False))


if __name__ == "__main__":
    main()
