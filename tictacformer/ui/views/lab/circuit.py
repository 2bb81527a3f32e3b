"""The Lab's walk through the circuit: each claim on the chosen move, and its test."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from tictacformer.data.tokenizer import TOKEN_NAMES, encode, square_of
from tictacformer.formatting import percent
from tictacformer.games import FadingGame
from tictacformer.interpret.circuit import check_circuit, fit_circuit, neuron_groups
from tictacformer.interpret.circuit.fitting import MY_PAIR, REST, THEIR_PAIR, Walk
from tictacformer.interpret.circuit.groups import LEADERS
from tictacformer.interpret.circuit.surrogates import BEST, CHECKING_SIZE, FITTING_SIZE, OWN
from tictacformer.interpret.circuit.tables import AGES
from tictacformer.interpret.circuit.verdicts import judge, remainder, what_is_read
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
    choices,
    disclosure,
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
from tictacformer.ui.views.lab.circuit_claims import CLAIMS, SUM, Claim
from tictacformer.ui.views.lab.circuit_drawings import column_sum, ribbons, thumbnail
from tictacformer.ui.views.lab.shared import about_play
from tictacformer.ui.visit import Visit

EXAMPLES = {"Try a win": WINS, "Try a threat": BLOCKS, "Try a deep win": DEEP_WINS[1]}
SKILLS = (LEGAL, WINS, BLOCKS, *DEEP_WINS, BEST)


def show(visit: Visit, game: FadingGame) -> None:
    number = visit.number("claim", 1, 1, len(CLAIMS))
    claim, go = CLAIMS[number - 1], visit.setter("claim")
    # Every later step is a table on the marks' ages, so they all rest on this claim.
    premise = judge(_checked(visit, SUM.topic), SUM.skill, SUM.row, SUM.controls)
    if premise.holds:
        walk = remembered(fit_circuit, visit.entry).walk(game, visit.temperature)
        overview = _overview(visit, game, walk, number)
        drawings = _layer(game, walk, claim) if claim.layer else _attention(game, walk, claim)
    else:
        overview, drawings = _refusal(visit, premise.sentence, number), []

    def turn(label: str, to: int, css: str = "") -> Node:
        action = Action(f"turn to {to}", partial(go, to)) if 1 <= to <= len(CLAIMS) else None
        return button(label, action, css, data_scroll_to="claim")

    rows = _checked(visit, claim.topic)
    verdict = (
        judge(rows, claim.skill, claim.row, claim.controls).sentence
        if claim.controls
        else remainder(rows)
    )
    scene(
        "circuit",
        overview,
        section(
            f"{number}. {claim.name}",
            prose(span("lab-phone", data_anchor="claim on a phone"), claim.text),
            *drawings,
            element("h3", "", "Does it hold for this model?"),
            notice(verdict),
            _results(rows, [claim.skill], [claim.row, *claim.controls]),
            note(
                "The model's skill with the explanation in place of the part, in "
                f"{CHECKING_SIZE:,} positions. It was fitted to the model's activations in "
                f"{FITTING_SIZE:,} others."
            ),
            disclosure("Every test, and every skill", _results(rows, SKILLS, rows)),
            *_further(visit, game, claim),
            box("toolbar", turn("← Back", number - 1), turn("Next →", number + 1, "primary")),
            about=about_play(visit),
            data_anchor="claim",
        ),
    )


def _overview(visit: Visit, game: FadingGame, walk: Walk, number: int) -> Node:
    examples = (
        button(name, Action(name, partial(visit.table.load, example_of(skill))))
        for name, skill in EXAMPLES.items()
    )
    legend = note("Orange raises a square, blue lowers it. Below each step: the top token so far.")
    return section(
        "The circuit: how this move is made",
        _map(visit, game, walk, number),
        box("toolbar", legend, span("gap"), *examples),
        notice(_caveat(game)),
        about=about_play(visit),
    )


def _refusal(visit: Visit, verdict: str, number: int) -> Node:
    names = {n: f"{n}. {claim.name}" for n, claim in enumerate(CLAIMS, 1)}
    return section(
        "The circuit does not describe this model",
        prose(
            "Our account of trained models starts from attention adding up the marks by their age. "
            f"Is that so here? {verdict} So no move is traced through it, but each claim's test is "
            "still shown."
        ),
        choices("claim", names, number, visit.setter("claim"), names.__getitem__),
        about=about_play(visit),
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


def _map(visit: Visit, game: FadingGame, walk: Walk, chosen: int) -> Node:
    best = solve(game).best

    def so_far(layer: str) -> Node:
        said = walk.steps[layer].prediction
        right = said.top_token in said.legal_tokens and square_of(said.top_token) in best
        text = f"{TOKEN_NAMES[said.top_token]}, {'a best move' if right else 'not best'}"
        return span("so-far" + " best" * right, None if game.is_over else text)

    def card(number: int, claim: Claim) -> Node:
        if claim.layer:
            limit, change = _scale(walk, claim.layer), walk.steps[claim.layer].by_square
            drawing = thumbnail(game, claim.ages, {s: a / limit for s, a in change.items()})
            verdict = so_far(claim.layer)
        elif claim.topic == "sum":
            drawing = column_sum(walk.vectors, walk.summed)
            # Only a residual connection carries the sum past the MLP, straight to the logits.
            verdict = so_far("side to move") if visit.model.config.residual else span("so-far")
        else:
            weights = zip(game.marks[::-1], (2 * walk.attention.mean(0)).tolist(), strict=True)
            drawing, verdict = thumbnail(game, AGES, dict(weights), signed=False), span("so-far")
        return element(
            "button",
            "button",
            drawing,
            span("name", f"{number}. {claim.name}"),
            verdict,
            data_action=Action(f"claim {number}", partial(visit.setter("claim"), number)),
            aria_pressed=str(number == chosen).lower(),
            data_scroll_to="claim on a phone",
        )

    def part(title: str, *, of_mlp: bool) -> Node:
        cards = [card(n, claim) for n, claim in enumerate(CLAIMS, 1) if bool(claim.layer) == of_mlp]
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
    later = (sizes[claim.layer] for claim in CLAIMS if claim.layer not in ("", "single marks"))
    return singles if layer == "single marks" else max(singles / 4, *later)


def _attention(game: FadingGame, walk: Walk, claim: Claim) -> list[Node]:
    labels = [TOKEN_NAMES[token] for token in encode(game)[::-1][: len(game.marks)]]
    if not labels:
        return [note("There is no mark yet. Make a move, or try one of the games above.")]
    if claim.topic == "sum":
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


def _layer(game: FadingGame, walk: Walk, claim: Claim) -> list[Node]:
    step, limit = walk.steps[claim.layer], _scale(walk, claim.layer)
    return [
        row(
            figure(
                "What this step adds",
                small_board(game, step.by_square, limit=limit),
                "To each square's logit, less the mean over the empty squares.",
            ),
            prediction_figure("The move so far", step.prediction),
            prediction_figure("The model's own move", walk.steps[REST].prediction),
            css="boards",
        ),
        heatmap("What this step adds to each neuron", step.neurons[None], ["adds"], height=22),
    ]


def _further(visit: Visit, game: FadingGame, claim: Claim) -> list[Child]:
    """The slower tests, for those who ask."""
    if not claim.group and claim.topic != "ages":
        return []
    question = "Which neurons do it?" if claim.group else "What do queries and keys read?"
    asked = visit.flag("further", scope=visit.model_name)
    parts: list[Child] = [box("toolbar", toggle(question, asked, visit.setter("further")))]
    if not asked:
        return parts
    if not claim.group:
        rows = _checked(visit, "reading")
        said = "Each is made from a game with one thing wrong. What it does not read costs nothing."
        return [*parts, notice(what_is_read(rows)), _results(rows, [BEST], rows), note(said)]
    rows, group = _checked(visit, "groups"), f"{claim.group}: the group"
    circuit = remembered(fit_circuit, visit.entry)
    members = neuron_groups(circuit)[claim.group][game.to_move]
    verdict = judge(rows, claim.skill, group, [f"{claim.group}: control for the group"])
    idle = "held at their mean" if claim.skill == LEGAL else "left with single marks only"
    return [
        *parts,
        prose(
            f"A search for the fewest neurons that keep this skill ends with {len(members)} of the "
            f"{circuit.neuron_count}.",
            f" With {game.to_move} to move, they are {', '.join(map(str, members))}."
            if members
            else None,
        ),
        notice(f"Do these neurons explain it, better than any others? {verdict.sentence}"),
        _results(rows, [claim.skill], [name for name in rows if name.startswith(claim.group)]),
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


def _results(rows: Mapping[str, Skills], skills: Sequence[str], shown: Collection[str]) -> Node:
    """The model's own row, and the `shown` ones."""
    cells = (
        [name.replace("places", "positions"), *(percent(rows[name][s], 1) for s in skills)]
        for name in rows
        if name == OWN or name in shown
    )
    return box("lab-table" + " lab-narrow" * (len(skills) == 1), table(["", *skills], cells))
