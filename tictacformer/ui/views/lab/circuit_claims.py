"""The circuit's seven steps as the Lab tells them, and the rows of skills that test each."""

from collections.abc import Collection
from dataclasses import dataclass

from tictacformer.interpret.circuit.fitting import MY_PAIR, REST, THEIR_PAIR
from tictacformer.interpret.circuit.surrogates import BEST
from tictacformer.interpret.circuit.tables import AGES
from tictacformer.interpret.skills import BLOCKS, DEEP_WINS, LEGAL, WINS


@dataclass(frozen=True)
class Claim:
    name: str
    text: str
    topic: str  # of `check_circuit`
    row: str  # of that topic: the one with this explanation in place
    controls: tuple[str, ...] = ()  # the rows without it
    skill: str = BEST  # the one that it is about
    layer: str = ""  # of the walk, if it is a step of the MLP
    ages: Collection[int] = AGES  # the marks that it reads
    group: str = ""  # of neurons


SUM = Claim(
    "Add up the marks",
    "The claim: attention decides nothing. It adds up one fixed vector for each live mark, chosen "
    "by the mark's age and token. That sum is the board, as the MLP reads it.",
    "sum",
    "a vector for each age and token",
    ("control: the board, without ages",),
)
CLAIMS = (
    Claim(
        "Look by age",
        "The claim: how hard a head looks at a mark depends on its age, the number of moves since "
        "it was played, and at most on whose turn it is. Its square makes no difference, and faded "
        "moves are ignored.",
        "ages",
        "fixed weights by age and side",
        ("control: equal weights on live marks",),
    ),
    SUM,
    Claim(
        "Rule out taken squares",
        "The claim: each mark by itself moves the neurons so as to lower its own square. That is "
        "enough for legal moves. It is not enough for a line, which takes two marks to see.",
        "neurons",
        "single marks",
        ("control: the side to move alone",),
        LEGAL,
        "single marks",
        group="taken squares",
    ),
    Claim(
        "Find a win",
        "The claim: the mover's oldest mark fades as it moves, so a win is made of its other two, "
        "of ages 1 and 3. Together they move the neurons so as to raise the third square of their "
        "line.",
        "neurons",
        "+ my pair",
        ("single marks", "control: two mixed pairs instead"),
        WINS,
        "my pair",
        MY_PAIR,
        "wins",
    ),
    Claim(
        "Find a threat",
        "The claim: the opponent's two newest marks, of ages 0 and 2, do the same for the square "
        "that must be blocked.",
        "neurons",
        "+ their pair",
        ("+ my pair", "control: two mixed pairs instead"),
        BLOCKS,
        "their pair",
        THEIR_PAIR,
        "threats",
    ),
    Claim(
        "Weigh other pairs",
        "The claim: much of the deeper play comes from the other 13 pairs of marks, each with a "
        "fixed effect. We can list what each pair adds, but have no rule for it.",
        "neurons",
        "+ other pairs",
        ("+ their pair",),
        DEEP_WINS[-1],
        "other pairs",
    ),
    Claim(
        "The rest",
        "No claim: this is all that the neurons do beyond pairs of marks. With it, we arrive at "
        "the model's own logits.",
        "neurons",
        "+ other pairs",
        layer=REST,
    ),
)
