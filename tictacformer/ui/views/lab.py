"""Lab: the tools of interpretability, on the current game and model."""

from collections.abc import Callable

from tictacformer.errors import InputError
from tictacformer.ui.components.nodes import notice
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import beside_board, pick_one
from tictacformer.ui.views import lab_changes, lab_lens, lab_parts, lab_probes, lab_record
from tictacformer.ui.visit import Visit, current_visit

TOOLS: dict[str, Callable[[Visit], None]] = {
    "Lens": lab_lens.show,
    "Intervene": lab_changes.show,
    "Probes": lab_probes.show,
    "Neurons": lab_parts.show_neurons,
    "Heads": lab_parts.show_heads,
    "Mistakes": lab_record.show_mistakes,
    "Over time": lab_record.show_timeline,
    "Export": lab_record.show_export,
}


def show() -> None:
    visit = current_visit()
    with beside_board(visit):
        try:
            TOOLS[pick_one(visit, "Tool", tuple(TOOLS))](visit)
        except InputError as reason:  # The tool does not apply to this model, and says why.
            scene("does_not_apply", notice(str(reason)))
