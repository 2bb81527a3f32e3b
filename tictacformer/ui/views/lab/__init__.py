"""Lab: the tools of interpretability, one to a tab, beside the board."""

import streamlit as st

from tictacformer.errors import InputError
from tictacformer.ui.controls import beside_board
from tictacformer.ui.views.lab import interventions, lens, probes, units, whole_model
from tictacformer.ui.visit import current_visit
from tictacformer.ui.widgets import linked

TOOLS = {
    "Lens": lens.show,
    "Intervene": interventions.show,
    "Probes": probes.show,
    "Neurons": units.show_neurons,
    "Heads": units.show_heads,
    "Over time": whole_model.show_timeline,
    "Mistakes": whole_model.show_mistakes,
    "Export": whole_model.show_export,
}


def show() -> None:
    visit = current_visit()
    wide, position = beside_board(visit)
    tabs = wide.tabs(list(TOOLS), **linked("tool", list(TOOLS)))
    for tab, show_tool in zip(tabs, TOOLS.values(), strict=True):
        if tab.open:
            with tab:
                try:
                    show_tool(visit, position)
                except InputError as reason:
                    st.info("This does not apply to this model.")
                    st.text(str(reason))
