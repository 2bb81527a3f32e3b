"""The Ultimate page, without a browser."""

from pathlib import Path

from app_support import act, address, open_app, rerun, set_view, squares, text_of

from tictacformer.formatting import signed
from tictacformer.ultimate import UltimateGame, load_agent
from tictacformer.ultimate.agents import agents_folder
from tictacformer.ultimate.measures.results import read_exploits, read_tournament


def test_the_page_shows_the_agents_own_numbers_and_the_shipped_results():
    app = open_app("ultimate", ultimate="40 36", agent="DDQN")
    agent, game = load_agent("ddqn"), UltimateGame.parse("40 36")
    labels = {int(label.split()[1][:-1]): label for label in squares(app)}
    assert len(labels) == 81 and labels[36].endswith("O, latest move")
    for move, q in agent.opinion(game).preferences.items():
        assert abs(float(labels[move].split("Q-value ")[1]) - q) <= 0.005
    assert f"ddqn expects {signed(agent.x_leads(game)[-1])}" in text_of(app)
    assert len(app.get("plotly_chart")) == 2

    score = read_tournament(agents_folder() / "tournament.json").score("champion", "ppo")
    assert str(score) in text_of(set_view(app, "results", "Tournament"))
    text = text_of(set_view(app, "results", "Exploitability"))
    for name in ("exploits.json", "population.json"):
        assert all(str(exploit.after) in text for exploit in read_exploits(agents_folder() / name))
    champion = read_exploits(agents_folder() / "exploits.json")[-1]
    assert f"({champion.look_ahead})" in text and f"({champion.sampled.look_ahead})" in text


def test_a_reload_shows_the_same_search():
    app = act(open_app("ultimate", agent="ppo", simulations="50"), "move 0 to 40")
    query = address(app)
    assert "The search for move 2, by O" in text_of(app) and "instead" not in text_of(app)
    assert text_of(open_app("ultimate", **query)) == text_of(app)
    other = "40 36" if query["ultimate"] != "40 36" else "40 37"
    text = text_of(open_app("ultimate", **query | {"ultimate": other}))
    assert f"{other[-2:]} was played instead" in text
    assert "The search for move 3, by X" in text_of(open_app("ultimate", side="Both", **query))


def test_a_bad_link_is_reported_and_the_rest_of_it_counts():
    text = text_of(open_app("ultimate", ultimate="40 0", agent="nobody", side="O"))
    assert "Move 0 is illegal" in text and "Unknown agent 'nobody'" in text
    assert "X to move (champion)" in text


def test_an_agent_trained_here_can_be_played_until_its_file_goes():
    path = Path("runs/ultimate/mine.safetensors")
    path.parent.mkdir(parents=True)
    path.write_bytes((agents_folder() / "a2c.safetensors").read_bytes())
    app = open_app("ultimate", agent="runs/mine", side="O")
    ultimate = app.session_state["visit"].ultimate
    ultimate.deal_opening()
    *opening, reply = ultimate.table.game.moves
    assert len(opening) == 4 and reply == load_agent(path).choose(opening)
    path.unlink()
    assert "runs/mine can no longer be opened" in text_of(rerun(app))
