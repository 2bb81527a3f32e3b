"""The Lab's attention heads."""

from tictacformer.formatting import small_percent
from tictacformer.games import FadingGame
from tictacformer.interpret import attention_profile, trace
from tictacformer.interpret.captions import caption_heads
from tictacformer.interpret.heads import HeadProfile
from tictacformer.ui.components.figures import bars
from tictacformer.ui.components.nodes import Node, box, note, prose, section
from tictacformer.ui.components.scene import scene
from tictacformer.ui.controls import block_choices
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.lab.shared import about_block, attention_figure, turn_choices, turns
from tictacformer.ui.visit import Visit


def show(visit: Visit, game: FadingGame) -> None:
    block, seen = visit.index("block", visit.model.config.depth), trace(visit.model, game)
    cards, captions = [], remembered(caption_heads, visit.entry, block)
    for head, profile in enumerate(remembered(attention_profile, visit.entry, block)):
        here = attention_figure("On this board", seen, head, block)
        figures = (_by_age(turn, one) for turn, one in turns(visit, profile).items())
        cards.append(
            section(
                f"Head {head}",
                prose(captions[head].sentence),
                box("lab-trio", *figures, here),
                about=about_block(visit, head),
            )
        )
    scene(
        "heads",
        prose(
            "Where does each head look? A move's age is the number of moves since it was played. "
            "A head may do one job on X's turns and another on O's, which pooling them hides."
        ),
        box("toolbar lab-switches", turn_choices(visit), block_choices(visit)),
        *cards,
        note("The last token's attention, averaged over sampled games that fill the context."),
    )


def _by_age(turn: str, profile: HeadProfile) -> Node:
    live = enumerate(profile.by_age[: FadingGame.MARKS_KEPT].tolist())
    weights = {f"age {age}, {'mine' if age % 2 else 'theirs'}": weight for age, weight in live}
    return bars(
        f"By age, {turn}",
        {**weights, "ten faded moves": profile.faded},
        f"In all, {small_percent(profile.mine, 0)} on its own marks and "
        f"{small_percent(profile.theirs, 0)} on the opponent's.",
        kind="shares",
        dimmed=["ten faded moves"],
    )
