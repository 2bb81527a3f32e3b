"""The Lab's interventions: ablations and activation patching."""

from collections.abc import Iterable
from typing import Any

from tictacformer.data.histories import HistoryKind
from tictacformer.errors import InputError, quote
from tictacformer.evaluation.predictions import predict
from tictacformer.evaluation.rates import Rates
from tictacformer.formatting import percent
from tictacformer.games import FadingGame, parse_game
from tictacformer.interpret import (
    EdgeOff,
    HeadOff,
    NeuronOff,
    Patch,
    PositionsOff,
    intervene,
    patching_sweep,
    rates_with,
    trace,
)
from tictacformer.interpret.idle import LONGEST_SHORT_GAME, idle_changes
from tictacformer.interpret.interventions import Intervention, patchable
from tictacformer.interpret.tracing import Trace, in_block, neuron_counts
from tictacformer.model.config import CONTEXT_LENGTH
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.perfect import solve
from tictacformer.ui.components.boards import prediction_figure, verdict_board
from tictacformer.ui.components.fields import field, select, text_field
from tictacformer.ui.components.figures import heatmap, token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    about,
    box,
    button,
    choices,
    figure,
    note,
    notice,
    row,
    section,
    table,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import block_choices
from tictacformer.ui.remembered import remembered
from tictacformer.ui.settings import SEPARATOR
from tictacformer.ui.views.lab.shared import (
    about_block,
    about_play,
    attention_figure,
    history,
    history_choices,
)
from tictacformer.ui.visit import Visit

Changes = dict[str, Intervention]
ABLATIONS = {"zero": "Zero", "mean": "Its mean"}
SWEEPS = {"place": "By move", "head": "By head"}


def show(visit: Visit, game: FadingGame) -> None:
    to = visit.choice("to", ABLATIONS)
    model, menus = visit.model, _menus(visit.model, to)
    offered = {name: change for menu in menus.values() for name, change in menu.items()}
    # Choices that this model has no part for are kept, so that they apply again to one that has.
    off = tuple(dict.fromkeys(filter(None, visit.text("off").lower().split(SEPARATOR))))
    changes, problem = {name: offered[name] for name in off if name in offered}, ""
    absent = ", ".join(name for name in off if name not in offered)
    donor = visit.text("donor")
    target = visit.text("patch", "blocks.0.attn_out")
    try:
        if donor.strip() and target not in patchable(model):
            problem = f"Nothing was patched, because this model has no {quote(target)}."
        elif donor.strip():
            changes["the patch"] = Patch(target, parse_game(donor))
    except InputError as error:
        problem = f"Nothing was patched. {error}"
    changed = trace(model, game, intervene(model, *changes.values()))
    after, idle = changed.prediction(visit.temperature), idle_changes(model, game, changes)
    scene(
        "changes",
        section(
            "Change something, and see whether the move holds",
            box(
                "fields",
                *(_menu(visit, label, menu, off) for label, menu in menus.items()),
                field(
                    "What is off becomes",
                    choices("Becomes", ABLATIONS, to, visit.setter("to"), ABLATIONS.__getitem__),
                ),
            ),
            _switched_off(visit, off),
            notice(absent and f"Not applied, because this model has no such part: {absent}."),
            box(
                "fields",
                text_field(
                    "Patch from another game", donor, visit.setter("donor"), placeholder="X1 O4 X0"
                ),
                select(
                    "Its last token's activation at",
                    patchable(model),
                    target,
                    visit.setter("patch"),
                ),
            ),
            notice(problem, problem=True),
            *(notice(f"No effect on this board from {n}: {why}.") for n, why in idle.items()),
            row(
                prediction_figure("Before", predict(model, game, visit.temperature)),
                prediction_figure("After", after),
                figure("Perfect play", verdict_board(game, solve(game))),
                css="boards",
            ),
            token_bars("All 20 tokens, after", after),
            about=about_play(visit),
        ),
        _sweep(visit, game, changes.get("the patch")),
        _everywhere(visit, tuple(changes.values())) if changes else None,
        _attention(visit, changed, changes.values()),
    )


def _menus(model: Transformer, to: Any) -> dict[str, Changes]:
    config, blocks = model.config, range(model.config.depth)
    heads = {in_block(model, b, f"head {h}"): (h, b) for b in blocks for h in range(config.heads)}
    parts: Changes = {name: HeadOff(*at, to=to) for name, at in heads.items()}
    if config.position_kind in ("learned", "sinusoidal"):
        parts["positions"] = PositionsOff(to=to)
    return {
        "Switch off a part": parts,
        "Switch off a neuron": {
            in_block(model, block, f"neuron {neuron}"): NeuronOff(neuron, block, to=to)
            for block, count in enumerate(neuron_counts(model))
            for neuron in range(count)
        },
        "Hide a move from the last token": {
            f"{name} on age {age}": EdgeOff(age, *at)
            for name, at in heads.items()
            for age in range(CONTEXT_LENGTH)
        },
    }


def _menu(visit: Visit, label: str, menu: Changes, off: tuple[str, ...]) -> Node:
    hint = "Choose" if menu else "This model has none"

    def add(name: str) -> None:
        if name in menu:
            visit.setter("off")((*off, name))

    return select(label, [hint, *(name for name in menu if name not in off)], hint, add)


def _switched_off(visit: Visit, off: tuple[str, ...]) -> Node | None:
    def chip(name: str) -> Node:
        others = tuple(other for other in off if other != name)
        action = Action(f"restore {name}", lambda: visit.setter("off")(others))
        return button(f"{name} ✕", action, "lab-off", aria_label=f"Restore {name}")

    return box("toolbar", note("Off:"), *map(chip, off), key="off") if off else None


def _sweep(visit: Visit, game: FadingGame, patch: Intervention | None) -> Node:
    title = "Activation patching: what carries the difference?"
    if not isinstance(patch, Patch):
        ask = "Type another game above. Each activation is then patched in from it, one at a time."
        return section(title, note(ask))
    by = visit.choice("sweep", SWEEPS)
    try:
        found = patching_sweep(visit.model, game, patch.source, by=by)
    except InputError as reason:
        return section(title, notice(str(reason)))
    return section(
        title,
        choices("Sweep", SWEEPS, by, visit.setter("sweep"), SWEEPS.__getitem__),
        heatmap(
            f"Patching sweep, {SWEEPS[by].lower()}",
            found.effects,
            found.rows,
            found.columns,
            caption=f"{found.caption} The other changes above are not made here.",
            limit=1,
        ),
        about=about(visit.model_name),
    )


def _attention(visit: Visit, changed: Trace, changes: Iterable[Intervention]) -> Node:
    config = visit.model.config
    block = visit.index("block", config.depth)
    silent = {c.head for c in changes if isinstance(c, HeadOff) and c.block == block}
    boards = (
        note(f"Head {head} is off, so where it looks makes no difference.")
        if head in silent
        else attention_figure(f"Attention after, head {head}", changed, head, block)
        for head in range(config.heads)
    )
    return section(
        "Where the heads look, after",
        block_choices(visit),
        row(*boards, css="boards"),
        about=about_block(visit),
    )


def _everywhere(visit: Visit, changes: tuple[Intervention, ...]) -> Node:
    kind = history(visit)
    if visit.flag("measure", scope=(visit.entry, changes)):
        measured = {
            "before": remembered(_rates, visit.entry, kind),
            "after": remembered(_rates, visit.entry, kind, *changes),
        }
        rows = ([name, *map(percent, (r.safe, r.best, r.legal))] for name, r in measured.items())
        result = table(["", "safe", "best", "legal"], rows)
    else:
        ask = Action("measure", lambda: visit.setter("measure")(True))
        result = box("toolbar", button("Measure this over all positions", ask, "primary"))
    too_far = any(isinstance(c, EdgeOff) and c.moves_back > LONGEST_SHORT_GAME for c in changes)
    return section(
        f"Over all positions, on {kind} histories",
        history_choices(visit),
        notice(
            f"Short games have at most {LONGEST_SHORT_GAME} moves, so hiding an older one can have "
            "no effect in them. Choose long games."
            if too_far and kind == "short"
            else None
        ),
        result,
        about=about(visit.model_name),
    )


def _rates(model: Transformer, kind: HistoryKind, *changes: Intervention) -> Rates:
    return rates_with(model, *changes, history=kind)
