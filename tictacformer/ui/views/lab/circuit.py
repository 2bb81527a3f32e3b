"""The Lab's walk through the circuit: each claim on the current game, and its test."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES, encode, square_of
from tictacformer.formatting import percent
from tictacformer.games import FadingGame
from tictacformer.interpret.circuit import check_circuit, fit_circuit, neuron_groups
from tictacformer.interpret.circuit.fitting import MY_PAIR, REST, THEIR_PAIR, Walk
from tictacformer.interpret.circuit.groups import LEADERS
from tictacformer.interpret.circuit.surrogates import BEST, CHECKING_SIZE, FITTING_SIZE
from tictacformer.interpret.circuit.tables import AGES
from tictacformer.interpret.skills import BLOCKS, DEEP_WINS, LEGAL, WINS, Skills, example_of
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Child,
    Node,
    box,
    button,
    element,
    figure,
    note,
    notice,
    prose,
    row,
    section,
    span,
    table,
    toggle,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.lab.circuit_drawings import column_sum, ribbons, thumbnail
from tictacformer.ui.views.lab.shared import about_play
from tictacformer.ui.visit import Visit


@dataclass(frozen=True)
class Stop:
    name: str
    claim: str
    topic: str  # of `check_circuit`
    skill: str = BEST  # the one to watch
    rows: tuple[str, ...] = ()  # of the topic; by default, all
    layer: str = ""  # of the walk, if it is a step of the MLP
    ages: Collection[int] = AGES  # the marks that it reads
    group: str = ""  # of neurons


STOPS = (
    Stop(
        "Look by age",
        "The claim: how hard a head looks at a mark depends on how old the mark is, and at most on "
        "whose turn it is. Where the mark stands makes no difference, and faded moves are ignored.",
        "ages",
    ),
    Stop(
        "Add up the marks",
        "The claim: attention decides nothing. It adds up one fixed vector for each live mark, "
        "chosen by the mark's age and token. That sum is the board, as the MLP reads it.",
        "sum",
    ),
    Stop(
        "Rule out taken squares",
        "The claim: each mark by itself moves the neurons so as to lower its own square. With "
        "what the sum says directly, that is enough for legal moves. It is not enough for a line, "
        "which takes two marks to see.",
        "neurons",
        LEGAL,
        ("control: the side to move alone", "single marks"),
        "single marks",
        group="taken squares",
    ),
    Stop(
        "Find a win",
        "The claim: the mover's oldest mark fades as it moves, so a win is made of its other two, "
        "of ages 1 and 3. Together they move the neurons so as to raise the third square of their "
        "line.",
        "neurons",
        WINS,
        ("single marks", "+ my pair", "control: two mixed pairs instead"),
        "my pair",
        MY_PAIR,
        "wins",
    ),
    Stop(
        "Find a threat",
        "The claim: the opponent's two newest marks, of ages 0 and 2, do the same for the square "
        "that must be blocked.",
        "neurons",
        BLOCKS,
        ("+ my pair", "+ their pair", "control: two mixed pairs instead"),
        "their pair",
        THEIR_PAIR,
        "threats",
    ),
    Stop(
        "Weigh other pairs",
        "The claim: much of the deeper play comes from the other 13 pairs of marks, each with a "
        "fixed say. We can list what each pair says, but have no rule for it.",
        "neurons",
        DEEP_WINS[-1],
        ("+ their pair", "+ other pairs", "the same, with attention replaced too"),
        "other pairs",
    ),
    Stop(
        "The rest",
        "No claim: this is all that the neurons do beyond pairs of marks, and it is unexplained. "
        "With it, we arrive at the model's own logits.",
        "neurons",
        rows=("+ other pairs", "the model itself"),
        layer=REST,
    ),
)
EXAMPLES = {"Try a win": WINS, "Try a threat": BLOCKS, "Try a deep win": DEEP_WINS[1]}


def show(visit: Visit) -> None:
    walk = remembered(fit_circuit, visit.entry).walk(visit.game, visit.temperature)
    number = visit.number("claim", 1, 1, len(STOPS))
    stop, go = STOPS[number - 1], visit.setter("claim")
    examples = (
        button(name, Action(name, partial(visit.table.load, example_of(skill))))
        for name, skill in EXAMPLES.items()
    )

    def turn(label: str, to: int, css: str = "") -> Node:
        action = Action(f"turn to {to}", partial(go, to)) if 1 <= to <= len(STOPS) else None
        return button(label, action, css, data_scroll_to="claim")

    scene(
        "circuit",
        section(
            "The circuit: how this move is made",
            _map(visit, walk, number),
            box(
                "toolbar",
                note(
                    "Orange raises a square, blue lowers it. Below each step: the top token so far."
                ),
                span("gap"),
                *examples,
            ),
            notice(_caveat(visit.game)),
            about=about_play(visit),
        ),
        section(
            f"{number}. {stop.name}",
            prose(span("lab-phone", data_anchor="claim on a phone"), stop.claim),
            *(_layer(visit, walk, stop) if stop.layer else _attention(visit.game, walk, stop)),
            element("h3", "", "Does it hold for this model?"),
            _results(_checked(visit, stop.topic), stop.skill, stop.rows),
            note(
                "The skills that remain with the explanation in place of the part, in "
                f"{CHECKING_SIZE:,} positions. It was fitted to the model's activations in "
                f"{FITTING_SIZE:,} others."
            ),
            *_further(visit, stop),
            box("toolbar", turn("← Back", number - 1), turn("Next →", number + 1, "primary")),
            about=about_play(visit),
            data_anchor="claim",
        ),
    )


def _caveat(game: FadingGame) -> str | None:
    if game.is_over:
        return "The game is over, and the circuit was fitted only where there is a move to make."
    if len(game.marks) < len(MY_PAIR + THEIR_PAIR):
        return (
            "With so few marks there is little to see, and each step also speaks for the marks "
            "that are still missing. Play on, or try one of those games."
        )
    return None


def _map(visit: Visit, walk: Walk, chosen: int) -> Node:
    game, best = visit.game, solve(visit.game).best

    def so_far(layer: str) -> Node:
        said = walk.steps[layer].prediction
        right = said.top_token in said.legal_tokens and square_of(said.top_token) in best
        text = f"{TOKEN_NAMES[said.top_token]}, {'a best move' if right else 'not best'}"
        return span("so-far" + " best" * right, None if game.is_over else text)

    def card(number: int, stop: Stop) -> Node:
        if stop.layer:
            limit, change = _scale(walk, stop.layer), walk.steps[stop.layer].by_square
            drawing = thumbnail(game, stop.ages, {s: a / limit for s, a in change.items()})
            verdict = so_far(stop.layer)
        elif stop.topic == "sum":
            drawing, verdict = column_sum(walk.vectors, walk.summed), so_far("side to move")
        else:
            shares = zip(game.marks[::-1], (2 * walk.attention.mean(0)).tolist(), strict=True)
            drawing, verdict = thumbnail(game, AGES, dict(shares), signed=False), span("so-far")
        return element(
            "button",
            "button",
            drawing,
            span("name", f"{number}. {stop.name}"),
            verdict,
            data_action=Action(f"claim {number}", partial(visit.setter("claim"), number)),
            aria_pressed=str(number == chosen).lower(),
            data_scroll_to="claim on a phone",
        )

    def part(title: str, *, of_mlp: bool) -> Node:
        cards = [card(n, stop) for n, stop in enumerate(STOPS, 1) if bool(stop.layer) == of_mlp]
        heading = element("h3", "", title)
        return box("lab-part", heading, box("lab-cards", *cards), style=f"--cards:{len(cards)}")

    return box(
        "lab-map",
        part("Attention gathers the board", of_mlp=False),
        part("The MLP chooses the move", of_mlp=True),
    )


def _scale(walk: Walk, layer: str) -> float:
    """Single marks can dwarf the later steps, which therefore share a finer scale."""
    sizes = {name: max(map(abs, step.by_square.values())) for name, step in walk.steps.items()}
    singles = sizes["single marks"] or 1
    later = (sizes[stop.layer] for stop in STOPS if stop.layer not in ("", "single marks"))
    return singles if layer == "single marks" else max(singles / 4, *later)


def _attention(game: FadingGame, walk: Walk, stop: Stop) -> list[Node]:
    labels = [TOKEN_NAMES[token] for token in encode(game)[::-1][: len(game.marks)]]
    if not labels:
        return [note("There is no mark yet. Make a move, or try one of the games above.")]
    if stop.topic == "sum":
        rows = [f"{label}, age {age}" for age, label in enumerate(labels)]
        return [
            heatmap("Each mark's vector", walk.vectors, rows),
            heatmap(
                "Their sum, beside the real stream after attention",
                [walk.summed, walk.stream, walk.stream - walk.summed],
                ["the sum", "real", "difference"],
                caption="The sum includes a constant for the side to move and the number of marks.",
            ),
        ]
    both = np.stack([walk.attention, walk.usual_attention], axis=1).reshape(-1, len(labels))
    rows = [f"head {h}, {w}" for h in range(len(walk.attention)) for w in ("here", "usually")]
    return [
        row(
            figure("Where the last token looks", ribbons(labels, walk.attention)),
            heatmap(
                "By age: here, and in other games",
                both[:, ::-1],
                rows,
                [f"age {age}" for age in range(len(labels))][::-1],
                caption=f"Usually: the mean with {game.to_move} to move and as many marks. Any "
                "attention that is missing is on START or faded moves.",
                signed=False,
                percents=True,
                height=26 * min(len(rows), 12),
            ),
            css="wide",
        )
    ]


def _layer(visit: Visit, walk: Walk, stop: Stop) -> list[Node]:
    step, limit = walk.steps[stop.layer], _scale(walk, stop.layer)
    return [
        row(
            figure(
                "What this step adds",
                small_board(visit.game, step.by_square, limit=limit),
                "To each square's logit, less the mean over the empty squares.",
            ),
            prediction_figure("The move so far", step.prediction),
            prediction_figure("The model's own move", walk.steps[REST].prediction),
            css="boards",
        ),
        heatmap("What this step adds to each neuron", step.neurons[None], ["adds"], height=22),
    ]


def _further(visit: Visit, stop: Stop) -> list[Child]:
    """The slower tests, for those who ask."""
    if not stop.group and stop.topic != "ages":
        return []
    question = "Which neurons do it?" if stop.group else "What do queries and keys read?"
    asked = visit.flag("further", scope=visit.model_name)
    parts: list[Child] = [box("toolbar", toggle(question, asked, visit.setter("further")))]
    if not asked:
        return parts
    if not stop.group:
        said = "Each is made from a game with one thing wrong. What it does not read costs nothing."
        return [*parts, _results(_checked(visit, "reading"), BEST), note(said)]
    rows = _checked(visit, "groups")
    members = neuron_groups(remembered(fit_circuit, visit.entry))[stop.group][visit.game.to_move]
    listed = ", ".join(map(str, members))
    idle = "held at their mean" if stop.skill == LEGAL else "left with single marks only"
    return [
        *parts,
        prose(
            f"A search for the fewest neurons that keep this skill ends with {len(members)} of the "
            f"{visit.model.config.mlp_width}.",
            f" With {visit.game.to_move} to move, they are {listed}." if members else None,
        ),
        _results(rows, stop.skill, tuple(name for name in rows if name.startswith(stop.group))),
        note(
            f"The leaders are its first {LEADERS}. Neurons outside a test are {idle}. A "
            "control draws as many at random."
        ),
    ]


def _checked(visit: Visit, topic: str) -> dict[str, Skills]:
    circuit = remembered(fit_circuit, visit.entry)

    def check(_: Transformer, topic: str) -> dict[str, Skills]:
        return check_circuit(circuit, topic)

    return remembered(check, visit.entry, topic)


def _results(rows: Mapping[str, Skills], watched: str, shown: tuple[str, ...] = ()) -> Node:
    """The skill that the claim is about comes first, so that a phone shows it."""
    skills = list(dict.fromkeys([watched, LEGAL, WINS, BLOCKS, *DEEP_WINS, BEST]))
    cells: list[list[Child]] = [
        [name, *(span("lab-shown" * (s == watched), percent(rows[name][s], 1)) for s in skills)]
        for name in shown or rows
    ]
    return box("lab-table", table(["", *skills], cells))
