"""Lab: the tools of interpretability, on the current game and model."""

from collections.abc import Callable

from tictacformer.errors import InputError
from tictacformer.ui.components.nodes import notice
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import beside_board, pick_one
from tictacformer.ui.views.lab import changes, circuit, heads, lens, neurons, probes, record
from tictacformer.ui.visit import Visit, current_visit

TOOLS: dict[str, Callable[[Visit], None]] = {
    "Lens": lens.show,
    "Circuit": circuit.show,
    "Intervene": changes.show,
    "Probes": probes.show,
    "Neurons": neurons.show,
    "Heads": heads.show,
    "Mistakes": record.show_mistakes,
    "Over time": record.show_timeline,
    "Export": record.show_export,
}


def show() -> None:
    visit = current_visit()
    with beside_board(visit):
        try:
            TOOLS[pick_one(visit, "Tool", tuple(TOOLS))](visit)
        except InputError as reason:  # The tool does not apply to this model, and says why.
            scene("does_not_apply", notice(str(reason)))
