"""The Lab's views of a model as a whole: its mistakes, its training, and its export."""

from functools import partial

import streamlit as st

from tictacformer.data.histories import HISTORY_MOVES
from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.evaluation.mistakes import Mistake
from tictacformer.interpret import find_mistakes, learning_timeline, trace
from tictacformer.interpret.export import gpt2_zip
from tictacformer.interpret.timeline import Moment
from tictacformer.interpret.tracing import similarity, weights
from tictacformer.model.checkpoint import load
from tictacformer.model.config import WINDOW
from tictacformer.ui.charts import Curve, line_chart
from tictacformer.ui.components.boards import prediction_figure, small_board
from tictacformer.ui.components.figures import bars, heatmap
from tictacformer.ui.components.nodes import (
    Action,
    Node,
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
from tictacformer.ui.remembered import remembered, remembered_of_file
from tictacformer.ui.visit import Visit

MISTAKES_SHOWN = 8


def show_mistakes(visit: Visit) -> None:
    history = visit.get("mistake history", "short")
    found = remembered(find_mistakes, visit.entry, history)
    kinds = [kind for kind, count in found.counts.items() if count]
    switch = choices(
        "Histories", HISTORY_MOVES, history, visit.setter("mistake history"), "{} games".format
    )
    if not kinds:
        flawless = (
            f"None: in every position, reached by a {history} game, its top token is a best move."
        )
        hint = note("Try no-MLP, or imitation/2-head.")
        scene("mistakes", section("Mistakes", switch, prose(flawless), hint))
        return
    kind = visit.get("mistake kind", "")
    kind = kind if kind in kinds else kinds[0]
    most = st.slider("Confidence, at most", 0, 100, 100, format="%d%%")
    examples = [one for one in found.examples[kind] if one.confidence <= most / 100][
        :MISTAKES_SHOWN
    ]
    labelled = "{} ({:,})".format
    scene(
        "mistakes",
        section(
            f"Where {visit.model_name} goes wrong, over all positions",
            switch,
            choices(
                "Kind",
                kinds,
                kind,
                visit.setter("mistake kind"),
                lambda k: labelled(k, found.counts[k]),
            ),
            row(*(_mistake(visit, one) for one in examples), css="boards")
            if examples
            else note("It is surer than that in all of them."),
        ),
    )


def _mistake(visit: Visit, mistake: Mistake) -> Node:
    def put_on_board() -> None:
        visit.table.load(mistake.game)
        visit.table.say(str(mistake))

    ringed = square_of(mistake.token) if mistake.token < 18 else None
    return box(
        "stack",
        figure(
            f"{mistake.confidence:.0%} sure", small_board(mistake.game, ringed=ringed), str(mistake)
        ),
        button("Put on the board", Action(f"load {mistake.game.moves}", put_on_board)),
    )


def show_timeline(visit: Visit) -> None:
    moments = {moment.step: moment for moment in remembered_of_file(learning_timeline, visit.entry)}
    steps = list(moments)
    step = st.select_slider("Training step", steps, steps[-1]) if len(steps) > 1 else steps[0]
    scene("timeline", _moment(visit, moments[step]))
    later = [moment for moment in moments.values() if moment.step]  # A log axis has no step 0.
    curves: dict[str, Curve] = {
        skill: {"step": [m.step for m in later], "mean": [m.skills[skill] for m in later]}
        for skill in moments[step].skills
    }
    line_chart("When each skill appears", curves, percent=True, log_x=True)


def _moment(visit: Visit, moment: Moment) -> Node:
    model = load(moment.checkpoint)
    seen, places = trace(model, visit.game), [str(place) for place in range(WINDOW)]
    alike = partial(heatmap, limit=1, height=220)
    looks = partial(
        heatmap, rows=seen.labels, columns=seen.labels, signed=False, limit=1, height=220
    )
    return section(
        f"After {moment.step:,} steps",
        row(
            bars("Skills", moment.skills, kind="shares"),
            prediction_figure("On this board", seen.prediction(visit.temperature)),
            css="wide",
        ),
        row(
            alike(
                "Similarity of tokens", similarity(weights(model.embed)), TOKEN_NAMES, TOKEN_NAMES
            ),
            alike("Similarity of places", similarity(weights(model.pos_embed)), places, places)
            if model.pos_embed
            else None,
            *(
                looks(f"Attention, head {h}", p, slots=8)
                for h, p in enumerate(seen["blocks.0.pattern"])
            ),
            css="wide",
        ),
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
    st.download_button(
        "Download the GPT-2 folder", archive, "gpt2-tictacformer.zip", on_click="ignore"
    )
