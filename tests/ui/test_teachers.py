"""The teachers' page is made of links, and each must restore the view that it names."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from app_support import open_app, text_of
from support import ROOT

from tictacformer import load, parse_game
from tictacformer.interpret import trace
from tictacformer.ui.links import PATH
from tictacformer.ui.settings import spell

LINKS = re.findall(r"\]\((.*?)\)", (ROOT / "docs" / "teachers.md").read_text("utf-8"))
VIEWS = [urlsplit(link) for link in LINKS if link.startswith("http")]


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: f"{view.path}?{view.query}")
def test_a_link_restores_its_view(view):
    page, wanted = view.path.strip("/") or "play", dict(parse_qsl(view.query))
    app = open_app(page, **wanted)
    visit = app.session_state["visit"]
    assert visit.page == page in PATH
    assert "could not be used" not in text_of(app)
    assert visit.game == parse_game(wanted.pop("moves", ""))
    # The address leaves out a setting that is at its default.
    shown = {name: visit.address.get(name) or spell(visit.get(name, None)) for name in wanted}
    assert shown == wanted
    assert not visit._linked, "The page has no such setting."


def test_faded_moves_get_little_attention_in_the_game_that_the_lesson_shows():
    (view,) = (dict(parse_qsl(view.query)) for view in VIEWS if "part=attention" in view.query)
    weights = trace(load(view["model"]), parse_game(view["moves"])).attention()
    assert len(weights[1:-6]) >= 4
    assert weights[1:-6].sum() < 0.1


def test_its_other_links_lead_to_files():
    files = [urlsplit(link).path for link in LINKS if not link.startswith("http")]
    assert all((ROOT / "docs" / file).exists() for file in files)
