"""The prose that defines its terms."""

import re

from tictacformer.ui.components.terms import TERMS, Glossary


def test_a_term_is_defined_once_and_not_inside_a_name():
    def defined(node):
        return [entry[2][2] for part in node[3:] for entry in part[2:]]

    glossary = Glossary()
    first = glossary.prose("2-head has no-MLP <b>Heads</b>, a head and two blocks.")
    assert defined(first) == ["head", "block"]
    said = "".join(part if isinstance(part, str) else part[2] for part in first[2][2:])
    assert said == "2-head has no-MLP <b>Heads</b>, a head and two blocks."
    assert defined(glossary.prose("A block, its MLP and its mask.", defines=("MLP",))) == ["mask"]


def test_no_meaning_leans_on_another_term():
    for term, (_, meaning) in TERMS.items():
        others = (spelling for other, (spelling, _) in TERMS.items() if other != term)
        assert not re.findall(rf"\b(?:{'|'.join(others)})\b", meaning), term
