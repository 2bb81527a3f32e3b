"""One visitor's state, shared by all pages and mirrored in the URL."""

import copy
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import streamlit as st

from tictacformer.catalogue import Entry, read_catalogue
from tictacformer.errors import InputError, check_choice, check_number, quote
from tictacformer.evaluation.players import PerfectPlayer
from tictacformer.evaluation.predictions import predict
from tictacformer.games import FadingGame, format_game, parse_game
from tictacformer.model.config import DEFAULT_TEMPERATURE, DEFAULT_VARIANT, MAX_TEMPERATURE
from tictacformer.model.transformer import Transformer
from tictacformer.ui.table import SEATS, Table
from tictacformer.ui.ultimate_visit import UltimateVisit

Value = TypeVar("Value")

# The opponent is one of these two, or a model's name.
THIS_MODEL, SOLVER = "this model", "perfect solver"


class Visit:
    def __init__(self) -> None:
        self.catalogue = read_catalogue()
        self.table = Table(FadingGame(), self._computer_move)
        self.model_name = DEFAULT_VARIANT
        self.temperature = DEFAULT_TEMPERATURE
        self.opponent = THIS_MODEL
        self.ultimate = UltimateVisit()
        self.go_to: str | None = None  # a page to switch to
        self.url_state: dict[str, str] | None = None  # what we last put in the URL
        self._settings: dict[str, Any] = {}
        self._seed = secrets.randbits(63)  # decides the computer's next move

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

    def after_move(self, square: int) -> "Visit":
        """A copy in which `square` has been played, with the very reply that would follow."""
        later = copy.copy(self)
        later.table = replace(self.table, computer_move=later._computer_move)
        later.table.play(square)
        return later

    def get(self, name: str, default: Value) -> Value:
        """A view's own small setting, such as which head is on show."""
        value: Value = self._settings.get(name, default)
        return value

    def setter(self, name: str) -> Callable[[Any], None]:
        return lambda value: self._settings.update({name: value})

    def index(self, name: str, count: int) -> int:
        """A setting that counts from 0, kept in range when a smaller model takes over."""
        return min(self.get(name, 0), count - 1)

    def query(self) -> dict[str, str]:
        state = {
            "moves": format_game(self.game).replace(" ", ""),
            "model": self.model_name,
            "temperature": f"{self.temperature:g}",
            "seat": self.table.seat if self.table.seat != "X" else "",
            "opponent": self.opponent if self.opponent != THIS_MODEL else "",
            **self.ultimate.query(),
        }
        return {name: value for name, value in state.items() if value}

    def restore(self, query: Mapping[str, str]) -> None:
        self.table.load(FadingGame())
        self.table.seat, self.opponent = "X", THIS_MODEL
        self.ultimate.restore(query)
        self.table.follow_link(query, self._restore_one)

    def refresh_catalogue(self) -> None:
        self.catalogue = read_catalogue()
        if self.model_name not in self.catalogue.models:
            self.table.say(f"{self.model_name} can no longer be opened.", problem=True)
            self.model_name = DEFAULT_VARIANT
        if self.opponent not in (THIS_MODEL, SOLVER, *self.catalogue.models):
            self.opponent = THIS_MODEL

    def _restore_one(self, name: str, text: str) -> None:
        if name == "moves":
            self.table.load(parse_game(text))
        elif name == "model":
            self.model_name = self._known_model(text)
        elif name == "opponent":
            self.opponent = text if text == SOLVER else self._known_model(text)
        elif name == "seat":
            check_choice("seat", text, SEATS)
            self.table.seat = text
        elif name == "temperature":
            try:
                temperature = float(text.replace(",", "."))
            except ValueError:
                raise InputError(f"{quote(text)} is not a number from 0 to 2.") from None
            check_number("It", temperature, 0, MAX_TEMPERATURE)
            self.temperature = temperature

    def _known_model(self, text: str) -> str:
        by_lower_case = {name.lower(): name for name in self.catalogue.models}
        name = text if text in self.catalogue.models else by_lower_case.get(text.lower())
        if name is None:
            raise InputError(
                self.catalogue.refused.get(text)
                or f"There is no model {quote(text)} here. Choose one from the list."
            )
        return name

    def _computer_move(self, game: FadingGame) -> int:
        name, rng = self.computer_for(game.to_move), np.random.default_rng(self._seed)
        self._seed = int(rng.integers(2**63))
        if name == SOLVER:
            return PerfectPlayer(self._seed).choose_moves([game])[0]
        return predict(self.catalogue.models[name].load(), game, self.temperature).sample(rng)


def begin_visit() -> Visit:
    """At the start of each run: follow the URL if the visitor changed it, or else update it."""
    if "visit" not in st.session_state:
        st.session_state["visit"] = Visit()
    visit, in_url = current_visit(), st.query_params.to_dict()
    visit.refresh_catalogue()
    # A page switch empties the URL, and a click may arrive with the URL of a moment ago.
    went_back = in_url and in_url != visit.url_state and visit.query() == visit.url_state
    if visit.url_state is None or went_back:
        visit.restore(in_url)
    update_url(visit)
    return visit


def update_url(visit: Visit) -> None:
    visit.url_state = visit.query()
    if st.query_params.to_dict() != visit.url_state:
        st.query_params.from_dict(visit.url_state)


def current_visit() -> Visit:
    visit: Visit = st.session_state["visit"]
    return visit
