"""Prose that defines each of its terms where it first appears."""

import re

from tictacformer.ui.components.nodes import Child, Node, box, element, prose

# A term -> how it may be spelled, and what it means. No definition uses another of these terms.
TERMS = {
    "token": (r"tokens?", "one piece of what a model reads: here, one move"),
    "vector": (r"vectors?", "a list of numbers"),
    "attention": (r"attention", "how each move gathers information from other moves"),
    "head": (r"heads?", "one way of looking at other moves; there can be several"),
    "MLP": (r"MLP", "a layer of neurons that works on one move's numbers at a time"),
    "mask": (r"(?:causal )?mask", "the rule that a move may not look at later moves"),
    "stream": (r"(?:residual )?stream", "a move's list of numbers, to which each part adds"),
    "LayerNorm": (r"LayerNorm", "rescaling a list of numbers to a standard size"),
    "block": (r"blocks?", "one layer: gathering from other moves, then working on the result"),
    "parameter": (r"parameters?", "one of the numbers that training adjusts"),
    "weights": (r"(?<!attention )weights", "all the numbers that training adjusts"),
    "step": (r"steps?", "one small adjustment of the model, from a batch of examples"),
    "seed": (r"seeds?", "the number that fixes a training run's random start"),
    "loss": (r"loss", "how wrong the model's predictions are, as one number; 0 is perfect"),
    "gradient": (r"gradients?", "how the model's error would change with each of its numbers"),
    "solver": (r"solver", "a program that has worked out perfect play"),
    "imitation": (r"imitation", "learning to predict whichever move came next, good or bad"),
    "shipped": (r"shipped", "trained beforehand and included, for you to play"),
    "temperature": (r"temperature", "how randomly it chooses: at 0, always its first choice"),
    "safe": (r"safe(?: rate)?", "said of a move that gives away neither a win nor a draw"),
    "best": (r"best(?= move| rate)", "the fastest win, any way to draw, or the slowest defeat"),
    "history": (
        r"histor(?:y|ies)",
        "the moves that led to a board: the fewest possible, or 16 or more",
    ),
    "certified": (
        r"certifi(?:ed|cate)",
        "checked against every possible opponent: its first choice never gives a game away",
    ),
    "Elo": (r"Elo", "a rating from games: 400 more means ten times the points; random play is 0"),
    "symmetries": (r"symmetries", "the same board turned, mirrored, or with X and O swapped"),
}
_ANY_TERM = "|".join(f"(?P<{term}>{spelling})" for term, (spelling, _) in TERMS.items())
# Inside a model's name, such as 2-head, a word is not a term.
_SPELLINGS = re.compile(rf"(?<![\w/-])(?:{_ANY_TERM})(?![\w/-])", re.IGNORECASE)


def paragraph(*parts: Child) -> Node:
    """Prose that defines a term in its own words. In its text, *that term* stands between stars."""
    children: list[Child] = []
    for part in parts:
        pieces = enumerate(part.split("*") if isinstance(part, str) else [part])
        children += (element("dfn", "", piece) if index % 2 else piece for index, piece in pieces)
    return prose(*children)


class Glossary:
    """Make one for a page, and give it the page's paragraphs in the order of reading."""

    def __init__(self) -> None:
        self._defined: set[str] = set()

    def prose(self, text: str, css: str = "", defines: tuple[str, ...] = ()) -> Node:
        """A paragraph, and under it each new term's meaning, unless the text `defines` it."""
        parts: list[Child] = []
        entries, at = [], 0
        for match in _SPELLINGS.finditer(text):
            term = str(match.lastgroup)
            if term not in self._defined:
                self._defined.add(term)
                parts += [text[at : match.start()], element("dfn", "", match[0])]
                at = match.end()
                if term not in defines:
                    meaning = element("dd", "", TERMS[term][1])
                    entries.append(box("", element("dt", "", term), meaning))
        paragraph = element("p", css, *filter(None, [*parts, text[at:]]))
        return box("explained", paragraph, element("dl", "", *entries) if entries else None)
