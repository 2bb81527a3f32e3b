"""One visitor's state, shared by all pages. `query` describes it, and `open` brings it back."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st

from tictacformer.errors import InputError
from tictacformer.evaluation.players import PerfectPlayer
from tictacformer.evaluation.predictions import predict
from tictacformer.games import ClassicGame, FadingGame, format_game, parse_game
from tictacformer.games.base import SIDES
from tictacformer.games.board import BoardGame
from tictacformer.model.config import DEFAULT_TEMPERATURE, MAX_TEMPERATURE
from tictacformer.model.transformer import Transformer
from tictacformer.runs.catalogue import Entry, read_catalogue
from tictacformer.ui.decision import Decision
from tictacformer.ui.settings import Settings, parse_number, spell
from tictacformer.ui.table import Spelling, Table
from tictacformer.ui.ultimate_visit import UltimateVisit

# The opponent is one of these two, or a model's name.
THIS_MODEL, SOLVER = "this model", "perfect solver"


def _write_moves(game: BoardGame) -> str:
    return format_game(game).replace(" ", "")


FADING = Spelling("moves", "later", "seat", parse_game, _write_moves)
CLASSIC: Spelling[ClassicGame] = Spelling(
    "classic",
    "classic_later",
    "classic_seat",
    lambda text: parse_game(text, ClassicGame),
    _write_moves,
)


@dataclass(frozen=True)
class _Failure:
    """A model's mistake on show. It needs temperature 0, which lasts only as long as it does."""

    page: str
    start: FadingGame  # it is over once the game no longer begins like this
    own_temperature: float  # the visitor's, to go back to
    model: str
    recipe: str


class Visit(Settings):
    def __init__(self) -> None:
        super().__init__()
        self.id = secrets.token_hex(8)
        self.catalogue = read_catalogue()
        self.page = ""  # the one on show
        self.address: dict[str, str] = {}  # the query that the browser shows
        self.is_waiting = False  # for a measurement, so the page should ask again
        self.go_to: str | None = None  # a page to switch to
        self._shows_model = False
        self._said_of_link: list[str] = []
        self._rng = np.random.default_rng()
        self.open({})

    @property
    def game(self) -> FadingGame:
        return self.table.game

    @property
    def model_name(self) -> str:
        return self._model_name

    @model_name.setter
    def model_name(self, name: str) -> None:
        if name != self._model_name:
            self.table.say("")  # That was said of the other model.
        self._model_name: str = name

    @property
    def temperature(self) -> float:
        return self._temperature

    @temperature.setter
    def temperature(self, temperature: float) -> None:
        self._temperature: float = temperature
        self._failure: _Failure | None = None

    @property
    def rival(self) -> Entry | None:
        """The model that the visitor is up against, or else the one on show. None is the solver."""
        if self.opponent == THIS_MODEL or self.table.seat not in SIDES:
            return self.entry
        return self.catalogue.models.get(self.opponent)

    @property
    def recipe(self) -> str:
        """How to beat the rival, for as long as that holds. It outlasts a new game."""
        failure, rival = self._failure, self.rival
        return failure.recipe if failure and rival and rival.name == failure.model else ""

    @property
    def entry(self) -> Entry:
        self._shows_model = True
        return self.catalogue.models[self.model_name]

    @property
    def model(self) -> Transformer:
        return self.entry.load()

    def begin_run(self, page: str) -> None:
        self.page, self.on_show = page, {}
        self.is_waiting = self._shows_model = False
        if failure := self._failure:
            has_left = (self.go_to or page) != failure.page
            if has_left or self.table.line.after(len(failure.start.moves)) != failure.start:
                self.temperature = failure.own_temperature

    def end_run(self) -> list[str]:
        """Settle the address, and return what is wrong with the link or the models in use."""
        before, self.address = self.address, self.query() | self.on_show
        if self.link_problems or self.address != before:  # Else what was said still stands.
            self._said_of_link, self.link_problems = self.link_problems, []
        names = dict.fromkeys([self.model_name, self.opponent] if self._shows_model else [])
        entries = [self.catalogue.models[name] for name in names if name in self.catalogue.models]
        return [*self._said_of_link, *(entry.warning for entry in entries if entry.warning)]

    def computer_for(self, side: str) -> str:
        """Who moves for `side` when the visitor does not. In a watched game, the model is X."""
        if self.opponent == THIS_MODEL or (self.table.seat == "Watch" and side == "X"):
            return self.model_name
        return self.opponent

    def query(self, page: str | None = None) -> dict[str, str]:
        """What every page's address holds: the games, and who plays them. Links name their page."""
        temperature = self.temperature
        if self._failure and page not in (None, self._failure.page):
            temperature = self._failure.own_temperature
        return {
            **FADING.query(self.table),
            "model": self.model_name,
            "temperature": spell(temperature),
            **({} if self.opponent == THIS_MODEL else {"opponent": self.opponent}),
            **CLASSIC.query(self.classic),
            **self.ultimate.query(),
        }

    def open(self, query: Mapping[str, str]) -> None:
        """Show what an address holds. Whatever it leaves out is at its default."""
        self.table = Table(FadingGame(), self._computer_move, self.computer_for)
        self.classic = Table(ClassicGame(), self._perfect_move, lambda side: "minimax")
        self.ultimate = UltimateVisit()
        self._model_name, self.temperature = self.catalogue.default, DEFAULT_TEMPERATURE
        self.opponent = THIS_MODEL
        self._forget_view()
        self.change(query)

    def change(self, query: Mapping[str, str]) -> None:
        """Take what `query` names, and keep the rest. A bad value is reported, and skipped."""
        readers: dict[str, Callable[[str], object]] = {
            "model": self._read_model,
            "opponent": self._read_opponent,
            "temperature": self._read_temperature,
            **FADING.readers(self.table),
            **CLASSIC.readers(self.classic),
            **self.ultimate.readers(),
        }
        self.link_problems = []
        for name in (*readers, *(query.keys() - readers)):
            try:
                if name in query:
                    readers.get(name, partial(self._take_from_link, name))(query[name])
            except InputError as error:
                self.report(name, error)

    def jump(self, page: str, **view: object) -> None:
        """Go to `page`, with `view` changed as in an address."""
        self.refresh_catalogue()
        self.change({name: spell(value) for name, value in view.items()})
        self.go_to = page

    def show_failure(self, page: str, model: str, game: FadingGame, recipe: str = "") -> None:
        """Go to `page`, where `model` is about to play its top move in `game`."""
        own = self._failure.own_temperature if self._failure else self.temperature
        self.jump(page, **failure_view(model, game))
        self._failure = _Failure(page, FadingGame() if recipe else game, own, model, recipe)

    def refresh_catalogue(self) -> None:
        self.catalogue = read_catalogue()
        if (lost := self.model_name) not in self.catalogue.models:
            self.model_name = self.catalogue.default
            self.table.say(f"{lost} can no longer be opened.", problem=True)
        if self.opponent not in (THIS_MODEL, SOLVER, *self.catalogue.models):
            self.opponent = THIS_MODEL

    def _read_model(self, text: str) -> None:
        self.model_name = self.catalogue.find(text).name

    def _read_opponent(self, text: str) -> None:
        self.opponent = text if text in (THIS_MODEL, SOLVER) else self.catalogue.find(text).name

    def _read_temperature(self, text: str) -> None:
        self.temperature = parse_number(text, DEFAULT_TEMPERATURE, 0.0, MAX_TEMPERATURE)

    def _perfect_move(self, game: BoardGame) -> int:
        return PerfectPlayer(int(self._rng.integers(2**32))).choose_moves([game])[0]

    def _computer_move(self, game: FadingGame) -> int | Decision:
        name = self.computer_for(game.to_move)
        if name == SOLVER:
            return self._perfect_move(game)
        model = self.catalogue.models[name].load()
        prediction = predict(model, game, self.temperature)
        return Decision(name, model, prediction, prediction.sample(self._rng))


def failure_view(model: str, game: FadingGame) -> dict[str, object]:
    """The settings that make `model` play its top move in `game`."""
    return {
        "moves": format_game(game),
        "model": model,
        "temperature": 0,
        "opponent": THIS_MODEL,
        "seat": "O" if game.to_move == "X" else "X",
        "probabilities": True,
        "verdicts": True,
    }


def current_visit() -> Visit:
    visit: Visit = st.session_state["visit"]
    return visit
