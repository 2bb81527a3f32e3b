"""The form that starts a run, and the upload of a model that was trained elsewhere."""

from dataclasses import fields

import streamlit as st

from tictacformer.errors import MAX_SEED, InputError
from tictacformer.model.config import (
    ACTIVATIONS,
    DEFAULT_VARIANT,
    EXPERIMENTS,
    NORMS,
    POSITIONS,
    VARIANTS,
)
from tictacformer.runs.catalogue import add_upload
from tictacformer.script.train import STEPS
from tictacformer.training.config import OPTIMISERS, RECIPES, TrainConfig
from tictacformer.ui import background
from tictacformer.ui.hosting import check_writable
from tictacformer.ui.views.train.runs import begin
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import as_code, show_problem

SIZES = {"depth": "Blocks", "width": "Width", "heads": "Heads", "mlp_width": "MLP width"}
KINDS = {
    "positions": ("Positions", POSITIONS),
    "norm": ("LayerNorm", NORMS),
    "activation": ("Activation", ACTIVATIONS),
}
REMOVABLE = {"causal": "Causal mask", "mlp": "MLP", "residual": "Residuals"}
RECIPE_HELP = """**solver** learns the solver's best moves. **imitation** predicts the next move of
games with blunders, as a language model would."""
OPTIMISER_HELP = """**sgd** goes against the gradient, with momentum. **adamw** gives each weight a
step size of its own. **soap** also learns which weights should move together."""


def form(problem: str) -> None:
    """A field's key is `new_` and its name in `TrainConfig`. A blank one keeps the default."""
    variants = list(VARIANTS | EXPERIMENTS)
    lengths = {preset: f"{preset}: {steps:,} steps" for preset, steps in STEPS.items()}
    with st.form("new run"):
        st.subheader("Train your own", anchor=False)
        with st.grid(2, min_column_width=130):
            st.selectbox("Variant", variants, variants.index(DEFAULT_VARIANT), key="new_variant")
            st.selectbox("Recipe", RECIPES, key="new_recipe", help=RECIPE_HELP)
            st.selectbox("Length", lengths, format_func=lengths.__getitem__, key="new_preset")
            st.text_input("Name", key="new_folder", placeholder=background.free_name())
        with st.expander("Change the model"):
            with st.grid(2, min_column_width=110):
                for name, label in SIZES.items():
                    st.number_input(
                        label, value=None, step=1, key=f"new_{name}", placeholder="usual"
                    )
                for name, (label, kinds) in KINDS.items():
                    st.selectbox(label, kinds, None, key=f"new_{name}", placeholder="usual")
            st.pills(
                "Take away",
                REMOVABLE,
                selection_mode="multi",
                format_func=REMOVABLE.__getitem__,
                key="new_without",
            )
        with st.expander("Change the training"), st.grid(2, min_column_width=110):
            st.selectbox("Optimiser", OPTIMISERS, key="new_optimiser", help=OPTIMISER_HELP)
            st.number_input(
                "Learning rate",
                value=None,
                format="%g",
                key="new_learning_rate",
                placeholder="usual",
            )
            st.number_input("Batch", value=None, step=1, key="new_batch", placeholder="usual")
            st.number_input("Seed", 0, min(MAX_SEED, 2**53 - 1), key="new_seed")
            st.selectbox("Device", background.devices(), key="new_device")
        st.form_submit_button("Start training", on_click=_start, type="primary")
        if problem:
            show_problem("The run was not started.", problem)
        st.caption(
            "This runs `train.py`, and goes on if you leave the page. From its first save, the "
            "model is in every list of models."
        )


def _start() -> None:
    state = st.session_state
    given = {field.name: state.get(f"new_{field.name}") for field in fields(TrainConfig)}
    try:
        config = TrainConfig(**{name: value for name, value in given.items() if value is not None})
        name = state.new_folder.strip()
        if not name and any(
            p.running and p.config == config for p in background.processes().values()
        ):
            return  # A double click starts one run.
        run = background.named_run(name or background.free_name(), config.run_name)
        begin(run, config, state.new_device)
    except InputError as error:
        state["form problem"] = str(error)


def upload() -> None:
    def keep() -> None:
        st.session_state["upload outcome"] = None
        if file := st.session_state.upload:
            try:
                check_writable()
                visit = current_visit()
                name = add_upload(file.name, file.getvalue())
                visit.model_name = visit.choices["run"] = st.session_state["upload outcome"] = name
            except InputError as error:
                st.session_state["upload outcome"] = error

    if st.file_uploader("Upload a checkpoint", key="upload", on_change=keep):
        outcome = st.session_state.get("upload outcome")
        if isinstance(outcome, InputError):
            show_problem("That file was refused.", outcome)
        elif outcome:
            st.success(f"Added as {as_code(outcome)}.")
