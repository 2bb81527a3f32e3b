"""Compare: what each part is for, your own models beside the shipped ones, and the study."""

from functools import cache

from tictacformer.study.file import Study, read_study
from tictacformer.ui.components.nodes import box, choices, element, span
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.views.compare.models import show_models
from tictacformer.ui.views.compare.position import show_position
from tictacformer.ui.views.compare.questions import beside_its_teacher, questions
from tictacformer.ui.views.compare.study import show_study
from tictacformer.ui.visit import current_visit

SECTIONS = {"questions": "Six questions", "models": "Your models", "study": "The study"}
HEADINGS = {
    "questions": "What is each part for?",
    "models": "How good is your model?",
    "study": "The study behind the answers",
}


def show() -> None:
    visit, glossary = current_visit(), Glossary()
    chosen = visit.choice("section", list(SECTIONS))
    switch = choices("Section", SECTIONS, chosen, visit.setter("section"), SECTIONS.__getitem__)
    scene(
        "sections",
        box("toolbar", element("h1", "", HEADINGS[chosen]), span("gap"), box("tabs", switch)),
    )
    if chosen == "questions":
        scene("questions", *questions(visit, _shipped_study(), glossary))
        show_position(visit, glossary)
        scene("teacher", beside_its_teacher(_shipped_study(), glossary))
    elif chosen == "models":
        show_models(visit, glossary)
    else:
        show_study(visit, _shipped_study(), glossary)


@cache
def _shipped_study() -> Study:
    return read_study()
