import pytest

from tictacformer import InputError
from tictacformer.formatting import count, percent, signed, small_percent
from tictacformer.ui.settings import parse_number
from tictacformer.ui.visit import Visit


def opened(**query):
    visit = Visit()
    visit.open(query)
    return visit


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (lambda visit: visit.choice("it", [1, 2, 3]), 3),
        (lambda visit: visit.several("it", ["head 0, itself", "b", "c"]), ("c", "head 0, itself")),
        (lambda visit: visit.several("it", ["a", "b", "a;b"]), ("a;b", "a")),
        (lambda visit: visit.number("it", 1.0, -5.0, 5.0), -0.003),
        (lambda visit: visit.index("it", 200), 127),
        (lambda visit: visit.flag("it", True), False),
        (lambda visit: visit.text("it", "2 2 2"), ""),
    ],
)
def test_each_kind_of_setting_goes_through_the_address_and_back(read, value):
    visit = opened()
    assert read(visit) != value and not visit.on_show
    visit.setter("it")(value)
    assert read(visit) == value
    assert read(opened(**visit.on_show)) == value
    visit.open({})
    assert read(visit) != value


@pytest.mark.parametrize("text", ["", "x", "1.5", "9", "-1", "nan", "inf", "1e400"])
def test_a_bad_value_in_a_link_is_reported_once(text):
    visit = opened(head=text)
    assert visit.index("head", 2) == visit.index("head", 2) == 0
    (problem,) = visit.link_problems
    assert problem.startswith("The link's head could not be used.")


def test_a_comma_sets_off_thousands_in_a_whole_number_and_decimals_in_any_other():
    for text in ("2,000", "2.000", " 2 000", "2\u202f000", "2e3", "2000.0"):
        assert parse_number(text, 1, 1, 5000) == 2000
    assert parse_number("0,003", 1.0, 0.0, 1.0) == 0.003
    for text in ("2,00", "2,0", "0,002", "20,00"):
        with pytest.raises(InputError, match="not a whole number"):
            parse_number(text, 1, 1, 5000)


def test_a_choice_ends_quietly_with_its_scope_or_its_options():
    visit = opened(token="4", head="3")
    assert [visit.index("token", 9, scope=game) for game in "aaba"] == [4, 4, 0, 0]
    assert [visit.index("head", heads) for heads in (4, 2)] == [3, 0]
    assert not visit.link_problems


def test_no_link_sets_what_is_not_a_view_and_back_keeps_it():
    visit = opened(lesson="text")
    assert visit.get("lesson", None) is None
    visit.setter("lesson")([1])
    visit.open({"lesson": "text"})
    assert visit.get("lesson", None) == [1]


def test_figures_are_never_rounded_into_a_false_claim():
    assert [percent(0.99967, 1), percent(1, 1), small_percent(1e-9, 1), small_percent(0)] == [
        "99.9%",
        "100%",
        "under 0.1%",
        "0%",
    ]
    assert [signed(-0.001), signed(0.25), count(1, "node")] == ["0.00", "+0.25", "1 node"]
