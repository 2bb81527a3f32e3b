"""The model as a whole: how it learned, where it goes wrong, and its export."""

import numpy as np
import streamlit as st

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.evaluation.curves import training_curves
from tictacformer.evaluation.mistakes import MISTAKE_KINDS, Mistake
from tictacformer.evaluation.predictions import is_top, predict
from tictacformer.formatting import percent, whole_percent
from tictacformer.interpret import find_mistakes, measure_skills, trace
from tictacformer.interpret.export import gpt2_zip
from tictacformer.model.config import START
from tictacformer.runs.catalogue import file_stem
from tictacformer.solvers.perfect import solve
from tictacformer.ui.charts import show_chart
from tictacformer.ui.components.figures import (
    Figure,
    attention_maps,
    figures,
    prediction_board,
    small_board,
)
from tictacformer.ui.controls import Position
from tictacformer.ui.measurements import measured
from tictacformer.ui.views import parts
from tictacformer.ui.views.lab.shared import choose_history, examples
from tictacformer.ui.visit import Visit
from tictacformer.ui.widgets import linked

MISTAKES_SHOWN = 10
TO_OPEN_THE_EXPORT = """from transformers import AutoTokenizer, GPT2LMHeadModel

model = GPT2LMHeadModel.from_pretrained("gpt2-tictacformer")
tokenizer = AutoTokenizer.from_pretrained("gpt2-tictacformer")
model(**tokenizer("START X5 O6", return_tensors="pt")).logits"""


def show_timeline(visit: Visit, position: Position) -> None:
    run = visit.entry.run_name
    snapshots = {
        int(name.rpartition("@")[2]): entry
        for name, entry in visit.catalogue.models.items()
        if entry.run_name == run != name
    }
    if not snapshots:
        st.info("This model has no snapshots. They ship for 2-head, and your own runs keep theirs.")
        return
    steps = sorted(snapshots)
    skills = {step: measured(measure_skills, snapshots[step]) for step in steps}
    later = [step for step in steps if step]  # A log axis has no step 0.
    curves = {skill: [{float(s): skills[s][skill] for s in later}] for skill in skills[steps[0]]}
    title = f"When each skill appears in {run}"
    show_chart(training_curves(curves, title, percent=True, log_x=True), "Skills")
    st.caption("How often the top token shows a skill, in the sampled positions that need it.")

    own = next((step for step in steps if snapshots[step] == visit.entry), steps[-1])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        step = st.selectbox("Training step", steps, **linked("snapshot", steps, own))
        name = snapshots[step].name
        adopt = visit, "model_name", name
        st.button(
            "Use as the model", on_click=setattr, args=adopt, disabled=name == visit.model_name
        )
    st.table(
        [{skill: percent(rate, 1) for skill, rate in skills[step].items()}], border="horizontal"
    )
    seen = trace(snapshots[step].load(), position.game)
    board = prediction_board("In this position", seen.prediction(visit.temperature))
    maps = attention_maps(seen, parts.choose_block(seen), 200)
    figures("snapshot", board, *maps, about=name, min_width=220)
    parts.embeddings(name, seen)
    parts.positions(name, seen)


def show_mistakes(visit: Visit, _: Position) -> None:
    st.write("Every position is tried once. In which is its top token not a best move?")
    found = measured(find_mistakes, visit.entry, choose_history())
    kinds = {kind: f"{kind} ({number:,})" for kind, number in found.counts.items() if number}
    if not kinds:
        st.success("None. Try `no-MLP`, or `imitation/2-head`.")
        return
    kind = st.pills(
        "Kind", kinds, format_func=kinds.__getitem__, required=True, **linked("kind", list(kinds))
    ) or next(iter(kinds))
    levels = range(0, 101, 5)
    most = st.select_slider("Confidence in %, at most", levels, **linked("confidence", levels, 100))
    shown = [one for one in found.examples[kind] if one.confidence <= most / 100][:MISTAKES_SHOWN]
    st.caption(f"It {MISTAKE_KINDS[kind]}. Confidence is the token's probability at temperature 1.")
    examples("mistake", visit, [(_mistake_board(visit, one), one.game) for one in shown])
    if not shown:
        st.info("It is surer than that in every example that was kept.")


def _mistake_board(visit: Visit, mistake: Mistake) -> Figure:
    game = mistake.game
    top = [TOKEN_NAMES[t] for t in np.flatnonzero(is_top(predict(visit.model, game).logits))]
    best = ", ".join(f"{game.to_move}{square}" for square in solve(game).best)
    return small_board(
        f"{TOKEN_NAMES[mistake.token]}, at {whole_percent(mistake.confidence)}",
        game,
        ringed=square_of(mistake.token) if mistake.token < START else None,
        caption=f"Best: {best}." + f" {', '.join(top)} tie for the top." * (len(top) > 1),
    )


def show_export(visit: Visit, _: Position) -> None:
    archive = measured(gpt2_zip, visit.entry)
    st.write("This model is a GPT-2 in all but size, so the usual tools can open it.")
    file_name = f"gpt2-{file_stem(visit.model_name)}.zip"
    st.download_button("Download the GPT-2 folder", archive, file_name, on_click="ignore")
    st.code(TO_OPEN_THE_EXPORT)
