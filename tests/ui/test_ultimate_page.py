import shutil
from pathlib import Path

from app_support import address, choose, click, components, open_app, play, problems, rerun, widget

from tictacformer.formatting import whole_percent
from tictacformer.ultimate import load_agent
from tictacformer.ultimate.agents import agents_folder
from tictacformer.ultimate.tournament import read_tournament


def move(app, square):
    return play(app, square, table=app.session_state.visit.ultimate.table)


def search_of(app):
    return next((data for data in components(app, "ultimate_figures") if "shares" in data), None)


def test_the_reply_and_the_preferences_are_the_agent_s_own():
    app, agent = move(open_app("ultimate", agent="PPO"), 40), load_agent("ppo")
    moves = [40, agent.choose([40])]
    assert address(app) == {"agent": "ppo", "ultimate": f"40 {moves[1]}"}
    preferences = agent.opinion(moves).preferences
    (board,) = components(app, "ultimate")
    assert board["texts"] == {str(m): whole_percent(p) for m, p in preferences.items()}
    assert components(app, "ultimate_figures") == [{"leads": [["ppo", agent.x_leads(moves)]]}]
    assert address(choose(app, "selectbox", "Go to a move", 1))["ultimate_later"] == str(moves[1])


def test_a_search_is_shown_only_if_it_chose_the_move():
    app = move(open_app("ultimate", simulations="50"), 40)
    search, shown = load_agent("champion").search([40], 50), search_of(app)
    assert address(app)["ultimate"] == f"40 {search.move}"
    assert shown["shares"]["Visits"] == {str(m): n / 50 for m, n in search.visits.items()}
    assert search_of(open_app("ultimate", **address(app))) is None  # A link names no mover.

    difficulty = "segmented_control", "Difficulty: simulations a move"
    assert search_of(choose(choose(app, *difficulty, "0"), "selectbox", "Agent", "dqn")) == shown
    move(click(app, "New game"), 40)
    assert search_of(choose(app, *difficulty, "400")) is None


def test_a_bad_link_is_reported_and_the_rest_of_it_counts():
    app = open_app("ultimate", ultimate="40 40", agent="nobody", simulations="7", side="Both")
    assert all(f"{name}: " in problems(app) for name in ("ultimate", "agent", "simulations"))
    assert address(app) == {"side": "Both"}


def test_an_agent_trained_here_can_be_played_until_its_file_goes():
    Path("runs/ultimate").mkdir(parents=True)
    file = Path(shutil.copy(agents_folder() / "a2c.safetensors", "runs/ultimate/mine.safetensors"))
    app = move(open_app("ultimate", agent="runs/mine"), 40)
    assert address(app)["ultimate"] == f"40 {load_agent('a2c').choose([40])}"
    file.unlink()
    assert "runs/mine" in problems(rerun(app))
    assert not problems(choose(app, "selectbox", "Agent", "dqn"))
    assert widget(app, "selectbox", "Agent").value == "dqn"


def test_the_results_are_the_shipped_ones():
    table = open_app("ultimate", results="Tournament").table[0].value.set_index("agent")
    score = read_tournament(agents_folder() / "tournament.json").score("ppo", "dqn")
    assert table.loc["ppo", "dqn"] == str(score)
    assert len(open_app("ultimate", results="Exploitability").table) == 3
    assert len(open_app("ultimate", results="Learning curves").get("plotly_chart")) == 2
