"""One visitor's state, shared by all pages. `query` describes it, and `open` brings it back."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from streamlit.navigation.page import Page

from tictacformer.errors import InputError, check_number, quote
from tictacformer.evaluation.players import PerfectPlayer
from tictacformer.evaluation.predictions import predict
from tictacformer.games import ClassicGame, FadingGame, format_game, parse_game
from tictacformer.games.board import BoardGame
from tictacformer.model.config import DEFAULT_TEMPERATURE, DEFAULT_VARIANT, MAX_TEMPERATURE
from tictacformer.model.transformer import Transformer
from tictacformer.runs.catalogue import Entry, read_catalogue
from tictacformer.ui.table import Move, Table
from tictacformer.ui.ultimate_visit import UltimateVisit

# The opponent is one of these two, or a model's name.
THIS_MODEL, SOLVER = "this model", "perfect solver"


class Visit:
    """Change it in a widget's callback: the address is written before the page is drawn."""

    def __init__(self) -> None:
        self.catalogue = read_catalogue()
        self.model_name = self.catalogue.default
        self.temperature = DEFAULT_TEMPERATURE
        self.opponent = THIS_MODEL
        self.table = Table(
            FadingGame(), self._computer_move, parse_game, _write, ("moves", "later", "seat")
        )
        self.classic = Table(
            ClassicGame(),
            partial(self._perfect_move, "minimax"),
            lambda text: parse_game(text, ClassicGame),
            _write,
            ("classic", "classic_later", "classic_seat"),
        )
        self.ultimate = UltimateVisit()
        self.choices: dict[str, str] = {}  # the pages' own parameters; see `widgets.linked`
        self.pages: dict[str, Page] = {}  # by their paths, and "play"
        self.page = ""  # the title of the one on show
        self._problems: list[str] = []
        self._problems_at: dict[str, str] = {}  # the query that they were met in
        self._rng = np.random.default_rng()

    @property
    def tables(self) -> list[Table[Any]]:
        return [self.table, self.classic, self.ultimate.table]

    @property
    def game(self) -> FadingGame:
        return self.table.game

    @property
    def entry(self) -> Entry:
        return self.catalogue.models[self.model_name]

    @property
    def model(self) -> Transformer:
        return self.entry.load()

    def computer_for(self, side: str) -> str:
        """Who moves for `side` when the visitor does not. In a watched game, the model is X."""
        if self.opponent == THIS_MODEL or (self.table.seat == "Watch" and side == "X"):
            return self.model_name
        return self.opponent

    def query(self) -> dict[str, str]:
        """What every page's address holds. What is at its default is left out."""
        players = {
            "model": (self.model_name, DEFAULT_VARIANT),
            "temperature": (f"{self.temperature:g}", f"{DEFAULT_TEMPERATURE:g}"),
            "opponent": (self.opponent, THIS_MODEL),
        }
        chosen = {name: text for name, (text, default) in players.items() if text != default}
        games = self.classic.query() | self.ultimate.query()
        return self.table.query() | chosen | games | self.choices

    def open(self, query: Mapping[str, str]) -> None:
        """Show what an address holds. What it leaves out, or has wrong, is at its default."""
        readers: dict[str, Callable[[str], object]] = {
            "model": self._read_model,
            "temperature": self._read_temperature,
            "opponent": self._read_opponent,
            **self.table.readers(),
            **self.classic.readers(),
            **self.ultimate.readers(),
        }
        self.choices = {name: text for name, text in query.items() if name not in readers}
        self._problems = []
        for name, read in readers.items():
            try:
                read(query.get(name, ""))
            except InputError as error:
                self._problems.append(f"{name}: {error}")
                read("")
        self._problems_at = self.query()

    def link_problems(self) -> list[str]:
        """What was wrong with the last address that was opened, until the view changes."""
        if self.query() != self._problems_at:
            self._problems = []
        return self._problems

    def refresh_catalogue(self) -> None:
        """If a model in use has gone, opening the same address again reports that."""
        self.catalogue = read_catalogue()
        if {self.model_name, self.opponent} - {THIS_MODEL, SOLVER, *self.catalogue.models}:
            self.open(self.query())

    def _read_model(self, text: str) -> None:
        self.model_name = self.catalogue.find(text or self.catalogue.default).name

    def _read_opponent(self, text: str) -> None:
        text = text or THIS_MODEL
        self.opponent = text if text in (THIS_MODEL, SOLVER) else self.catalogue.find(text).name

    def _read_temperature(self, text: str) -> None:
        try:
            number = float(text or DEFAULT_TEMPERATURE)
        except ValueError:
            raise InputError(f"{quote(text)} is not a number.") from None
        self.temperature = check_number("temperature", number, 0, MAX_TEMPERATURE)

    def _perfect_move(self, name: str, game: BoardGame) -> Move:
        return Move(PerfectPlayer(int(self._rng.integers(2**32))).choose_moves([game])[0], name)

    def _computer_move(self, game: FadingGame) -> Move:
        """A model's move. Its record is the model as it then was, and its `Prediction`."""
        name = self.computer_for(game.to_move)
        if name == SOLVER:
            return self._perfect_move(name, game)
        model = self.catalogue.models[name].load()
        prediction = predict(model, game, self.temperature)
        return Move(prediction.sample(self._rng), name, (model, prediction))


def _write(game: BoardGame) -> str:
    return format_game(game).replace(" ", "")


def current_visit() -> Visit:
    visit: Visit = st.session_state.visit
    return visit
