"""Checks for the third notebook."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

import tictacformer
from checks.verdicts import judge, noise, try_cases
from tictacformer.interpret import trace

# O is to move in one and X in the other, and marks have faded in both.
GAMES = [tictacformer.parse_game("X5 O6 X4 O3 X0 O8 X2 O1 X6 O4").after(n) for n in (9, 10)]
SHORT_GAMES = [tictacformer.parse_game(moves) for moves in ("", "X0 O4 X1")]
EMPTY, THEIRS, MINE = range(3)


def check_board(board_of: Callable[[tictacformer.FadingGame], list[int]]) -> None:
    def trial(games: list[tictacformer.FadingGame]) -> None:
        def code(mine: str, kept: int) -> Tensor:
            boards = torch.full((2, 9), EMPTY)
            for board, game in zip(boards, games, strict=True):
                for ply, square in list(enumerate(game.moves))[-kept:]:
                    parity = {
                        "mover": len(game.moves),
                        "other": len(game.moves) + 1,
                        "X": 0,
                        "O": 1,
                    }
                    board[square] = MINE if (ply - parity[mine]) % 2 == 0 else THEIRS
            return boards

        by_letter = "It labels the marks as X and O. MINE belongs to game.to_move, whoever that is."
        decisions: dict[str, dict[Any, str]] = {
            "mine": {
                "mover": "",
                "other": "MINE and THEIRS are swapped: MINE is the side that moves next.",
                "X": by_letter,
                "O": by_letter,
            },
            "kept": {
                6: "",
                99: "Marks that have faded are still on it. game.board leaves them out.",
            },
        }
        answers = [board_of(game) for game in games]
        answer = None if answers[0] is None else np.array(answers)
        judge(answer, code, decisions, "It is nine numbers for each of the two games tried here.")

    try_cases(trial, (GAMES,), {"fewer than six marks": (SHORT_GAMES,)})


def check_stream(stream_of: Callable[[Any, tictacformer.FadingGame], Any]) -> None:
    def trial(name: str, game: tictacformer.FadingGame) -> None:
        model = tictacformer.load(name)
        seen = trace(model, game)

        def code(tensor: str, pos: str) -> Tensor:
            stream = torch.from_numpy(seen[f"blocks.0.{tensor}"])
            return {"last": stream[-1], "first": stream[0], "mean": stream.mean(0), "all": stream}[
                pos
            ]

        decisions: dict[str, dict[Any, str]] = {
            "tensor": {
                "resid_mid": "",
                "resid_pre": "resid_pre is before attention, when a token knows only itself.",
                "resid_post": "resid_post is after the MLP. Take the stream between the two parts.",
                "attn_out": "attn_out is only what attention adds. Take the stream after the sum.",
            },
            "pos": {
                "last": "",
                "first": "The first token can see no move at all. Take the last.",
                "mean": "The earlier tokens saw earlier boards. Take the last alone.",
                "all": "These are all the positions. Take the last.",
            },
        }
        judge(stream_of(model, game), code, decisions, "print(trace(model, game)) lists the names.")

    try_cases(trial, ("2-head", GAMES[0]), {"another model and game": ("1-head", SHORT_GAMES[1])})


def check_probe(read: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
    def trial(known: int, asked: int) -> None:
        streams, new = noise(known, 32) + 1, noise(asked, 32, seed=1) + 1
        boards = (streams @ noise(32, 27, seed=2)).view(-1, 9, 3).argmax(-1)

        def code(bias: bool, source: Tensor, axis: int | None) -> Tensor:
            fitted, read_out = (
                torch.cat([x, torch.ones(len(x), 1) * bias], 1) for x in (streams, source)
            )
            weight = fitted.double().pinverse() @ torch.eye(3).double()[boards].flatten(1)
            scores = (read_out.double() @ weight).view(-1, 9, 3)
            return scores if axis is None else scores.argmax(axis)

        decisions: dict[str, dict[Any, str]] = {
            "bias": {
                True: "",
                False: "There is no bias. Add a column of ones to both sets of streams.",
            },
            "source": {new: "", streams: "It answers for the streams that it was fitted to."},
            "axis": {
                2: "",
                1: "The argmax is over the wrong axis: each square chooses among three classes.",
                None: "These are scores. Return each square's highest class, with argmax.",
            },
        }
        judge(
            read(streams, boards, new), code, decisions, "The 27 targets are 9 squares × 3 classes."
        )

    try_cases(trial, (200, 200), {"other numbers of games": (150, 40)})


def check_direction(direction: Callable[[Tensor, Tensor, int], Tensor]) -> None:
    def trial(square: int) -> None:
        streams, boards = noise(90, 32), noise(90, 9, 3).argmax(-1)

        def code(towards: int, away: int | None, sign: int, mean: bool) -> Tensor:
            def middle(wanted: int | None) -> Tensor:
                chosen = streams[boards[:, square] == wanted] if wanted is not None else streams * 0
                return chosen.mean(0) if mean else chosen.sum(0)

            return sign * (middle(towards) - middle(away))

        decisions: dict[str, dict[Any, str]] = {
            "towards": {THEIRS: "", MINE: "It points towards MINE, rather than THEIRS."},
            "away": {
                EMPTY: "",
                None: "This is a point, not a direction. Take away the mean where it is EMPTY.",
            },
            "sign": {1: "", -1: "It points backwards, and would make the square look empty."},
            "mean": {True: "", False: "The two groups differ in size, so take means, not sums."},
        }
        hint = "Choose rows by boards[:, square], and take the mean over the rows: dim=0."
        judge(direction(streams, boards, square), code, decisions, hint)

    try_cases(trial, (5,), {"another square": (2,)})
