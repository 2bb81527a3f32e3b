"""The Lab's views of a model as a whole: its mistakes, its training, and its export."""

from functools import partial
from pathlib import Path

import streamlit as st

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.evaluation.mistakes import Mistake
from tictacformer.formatting import count, whole_percent
from tictacformer.games import FadingGame
from tictacformer.interpret import find_mistakes, learning_timeline, trace
from tictacformer.interpret.export import gpt2_zip
from tictacformer.interpret.timeline import Moment
from tictacformer.interpret.tracing import in_block, similarity, weights
from tictacformer.model.config import CONTEXT_LENGTH, START
from tictacformer.storage.checkpoint import load
from tictacformer.ui.charts import Curve, line_chart
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.fields import slider
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    about,
    box,
    button,
    choices,
    figure,
    formula,
    note,
    prose,
    row,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import block_choices
from tictacformer.ui.links import failure_link
from tictacformer.ui.remembered import remembered, remembered_of_file
from tictacformer.ui.views.lab.shared import history, history_choices
from tictacformer.ui.visit import Visit

MISTAKES_SHOWN = 8


def show_mistakes(visit: Visit) -> None:
    found = remembered(find_mistakes, visit.entry, history(visit))
    kinds = {kind: f"{kind} ({n:,})" for kind, n in found.counts.items() if n}
    if not kinds:
        flawless = prose(
            f"None: in every position, reached by one {history(visit)} game, its top token is a "
            "best move."
        )
        hint = note("Try no-MLP, or imitation/2-head.")
        parts = (history_choices(visit), flawless, hint)
        scene("mistakes", section("Mistakes", *parts, about=about(visit.model_name)))
        return
    kind, most = visit.choice("kind", kinds), visit.number("confidence", 100, 0, 100)
    examples = [one for one in found.examples[kind] if one.confidence <= most / 100]
    scene(
        "mistakes",
        section(
            "Where it goes wrong, over all positions",
            history_choices(visit),
            choices("Kind", kinds, kind, visit.setter("kind"), kinds.__getitem__),
            slider("Confidence in %, at most", most, 0, 100, 1, visit.setter("confidence")),
            row(*(_mistake(visit, one) for one in examples[:MISTAKES_SHOWN]), css="boards")
            if examples
            else note("It is surer than that in every example that was kept."),
            about=about(visit.model_name, temperature=1),
        ),
    )


def _mistake(visit: Visit, mistake: Mistake) -> Node:
    ringed = square_of(mistake.token) if mistake.token < START else None
    board, said = small_board(mistake.game, ringed=ringed), str(mistake)
    return box(
        "stack",
        figure(f"{whole_percent(mistake.confidence)} sure", board, said),
        failure_link(
            visit,
            "Put on the board",
            visit.model_name,
            mistake.game,
            say=said,
            page="lab",
            data_scroll_to="board",
        ),
    )


def show_timeline(visit: Visit, game: FadingGame) -> None:
    run = visit.catalogue.models.get(visit.entry.run_name, visit.entry)
    moments = {moment.step: moment for moment in remembered_of_file(learning_timeline, run)}
    own = (step for step in moments if visit.model_name == f"{run.name}@{step}")
    step = visit.choice("step", moments, next(own, max(moments)), scope=run.name)
    picker = choices("Training step", moments, step, visit.setter("step"), "{:,}".format)
    scene("timeline", _snapshot(visit, game, f"{run.name}@{step}", moments[step], picker))
    later = [moment for moment in moments.values() if moment.step]  # A log axis has no step 0.
    curves: dict[str, Curve] = {
        skill: {"step": [m.step for m in later], "mean": [m.skills[skill] for m in later]}
        for skill in moments[step].skills
    }
    line_chart(f"When each skill appears in {run.name}", curves, percent=True, log_x=True)


def _snapshot(visit: Visit, game: FadingGame, name: str, moment: Moment, picker: Node) -> Node:
    model = load(moment.checkpoint)
    seen, positions = trace(model, game), list(map(str, range(CONTEXT_LENGTH)))
    block = visit.index("block", model.config.depth)
    alike = partial(heatmap, limit=1, height=220)
    looks = partial(
        heatmap, rows=seen.labels, columns=seen.labels, signed=False, limit=1, height=220, slots=8
    )
    adopt = Action(f"use {name}", partial(setattr, visit, "model_name", name))
    can_adopt = name in visit.catalogue.models and name != visit.model_name
    return section(
        f"After {count(moment.step, 'step')}",
        picker,
        row(
            bars("Skills", moment.skills, kind="shares"),
            prediction_figure(
                "On this board",
                seen.prediction(visit.temperature),
                about=about(name, temperature=visit.temperature),
            ),
            css="wide",
        ),
        box(
            "toolbar lab-switches",
            button("Use this snapshot as the model", adopt if can_adopt else None),
            block_choices(visit),
        ),
        row(
            alike(
                "Similarity of tokens", similarity(weights(model.embed)), TOKEN_NAMES, TOKEN_NAMES
            ),
            alike(
                "Similarity of positions",
                similarity(weights(model.pos_embed)),
                positions,
                positions,
            )
            if model.pos_embed
            else None,
            *(
                looks(f"Attention, {in_block(model, block, f'head {head}')}", pattern)
                for head, pattern in enumerate(seen[f"blocks.{block}.pattern"])
            ),
            css="wide",
        ),
        about=about(name),
    )


def show_export(visit: Visit) -> None:
    archive = gpt2_zip(visit.model)
    code = (
        "from transformers import AutoTokenizer, GPT2LMHeadModel\n\n"
        'model = GPT2LMHeadModel.from_pretrained("gpt2-tictacformer")\n'
        'tokenizer = AutoTokenizer.from_pretrained("gpt2-tictacformer")\n'
        'model(**tokenizer("START X5 O6", return_tensors="pt")).logits'
    )
    text = prose(f"{visit.model_name} is a GPT-2 in all but size, so the usual tools can open it.")
    scene("export", section("Take it with you", text, formula(code)))
    file_name = f"gpt2-{Path(visit.entry.file_name).stem}.zip"
    st.download_button("Download the GPT-2 folder", archive, file_name, on_click="ignore")
