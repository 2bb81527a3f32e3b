"""Lab: the tools of interpretability, on the model's last move or its next."""

from collections.abc import Callable

from tictacformer.errors import InputError
from tictacformer.games import FadingGame
from tictacformer.ui.components.nodes import box, element, notice, span
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import beside_board, pick_one
from tictacformer.ui.moment import chosen_moment
from tictacformer.ui.views.lab import changes, circuit, heads, lens, neurons, probes, record
from tictacformer.ui.visit import Visit, current_visit

ON_A_MOVE: dict[str, Callable[[Visit, FadingGame], None]] = {
    "Lens": lens.show,
    "Circuit": circuit.show,
    "Intervene": changes.show,
    "Probes": probes.show,
    "Neurons": neurons.show,
    "Heads": heads.show,
    "Over time": record.show_timeline,
}
ON_THE_MODEL: dict[str, Callable[[Visit], None]] = {
    "Mistakes": record.show_mistakes,
    "Export": record.show_export,
}
TOOLS = (*ON_A_MOVE, *ON_THE_MODEL)


def show() -> None:
    visit = current_visit()
    with beside_board(visit):
        tool = pick_one(visit, "Tool", TOOLS)
        try:
            if tool in ON_THE_MODEL:
                ON_THE_MODEL[tool](visit)
                return
            # Links to the lens have always opened on the last move of the model's side.
            moment = chosen_moment(visit, trust_seats=tool == "Lens")
            heading = element("h3", "", moment.heading)
            scene("moment", box("toolbar", heading, span("gap"), moment.switch))
            ON_A_MOVE[tool](visit, moment.game)
        except InputError as reason:  # The tool does not apply to this model, and says why.
            scene("does_not_apply", notice(str(reason)))
