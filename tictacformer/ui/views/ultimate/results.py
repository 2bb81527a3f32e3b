"""The lower half of the Ultimate page: learning curves, the tournament and the exploits."""

from dataclasses import asdict
from statistics import mean

import streamlit as st

from tictacformer.evaluation.matches import Score
from tictacformer.formatting import percent
from tictacformer.ui.charts import elo_chart, line_chart
from tictacformer.ui.components.nodes import (
    Node,
    choices,
    note,
    prose,
    results_table,
    section,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.visit import Visit
from tictacformer.ultimate.agents import agents_folder
from tictacformer.ultimate.measures.results import read_exploits, read_tournament

TOPICS = ("Learning curves", "Tournament", "Exploitability")
# For each metric of the history: its chart's title, and whether it is a share.
METRICS = {
    "win_rate": ("Wins against random play", True),
    "value_loss": ("Value loss", False),
}


def show_results(visit: Visit) -> None:
    """One topic at a time, since every chart on the page slows down a move."""
    topic = visit.choice("results", TOPICS)
    scene("ultimate_topics", choices("Results", TOPICS, topic, visit.setter("results")))
    if topic == "Learning curves":
        _curves(visit)
    elif topic == "Tournament":
        _tournament()
    else:
        scene("ultimate_exploits", _exploits(), _population())


def _curves(visit: Visit) -> None:
    # An exploiter's win rate is against its target, so it does not belong on these axes.
    histories = {
        name: member.history()
        for name, member in visit.ultimate.roster.items()
        if not name.startswith("runs/exploiter-of-")
    }
    for column, (metric, (title, is_share)) in zip(st.columns(2), METRICS.items(), strict=True):
        curves = {
            name: {"step": [row["step"] for row in rows], "mean": [row[metric] for row in rows]}
            for name, rows in histories.items()
            if rows and all(metric in row for row in rows)
        }
        with column:
            line_chart(
                title,
                curves,
                x_title="moves played",
                percent=is_share,
                log_x=True,
                log_y=not is_share,
            )
    explanation = (
        "Random play is soon beaten, and the tournament shows how much is learned after that. The "
        "value loss need not fall, because an agent's opponent improves as fast as it does."
    )
    scene("ultimate_curves", note(explanation))


def _tournament() -> None:
    tournament = read_tournament(agents_folder() / "tournament.json")
    names = list(tournament.ratings)
    rows = [
        [name, *(str(tournament.score(name, other)) if other != name else "" for other in names)]
        for name in names[:-1]
    ]
    caption = (
        f"The row's wins/draws/losses. Each pair played {tournament.openings} random openings "
        "from both sides."
    )
    matches, ratings = st.columns([3, 2])
    with matches:
        scene(
            "ultimate_matches",
            section("Head to head", results_table(["agent", *names], rows), note(caption)),
        )
    with ratings:
        elo_chart("Elo, with 95% intervals", {n: asdict(r) for n, r in tournament.ratings.items()})


def _exploits() -> Node:
    exploits = read_exploits(agents_folder() / "exploits.json")
    greedy = [_row(e.target, e.before, e.after, e.look_ahead) for e in exploits]
    sampled = [
        _row(e.target, s.after, s.look_ahead, s.itself) for e in exploits if (s := e.sampled)
    ]
    return section(
        "How easily each agent is exploited",
        prose(
            "Two exploiters meet each agent. The learner, an approximate best response, starts "
            f"from a middling player and trains against the agent for {exploits[0].steps:,} moves. "
            "The look-ahead learns nothing: it plays each move out with the agent on both sides (a "
            "rollout), and takes one that wins. An agent that always gives the same answer must "
            "then follow that very line."
        ),
        results_table(["target", "learner, before", "learner, after", "look-ahead"], greedy),
        prose(
            "When the agent samples its moves from its policy, no line can be forced on it. But it "
            "often samples its favourite, and the look-ahead plans afresh when it does not. "
            "The last column is a control: its own top moves against its sampled ones."
        ),
        results_table(["target, sampling", "learner, after", "look-ahead", "itself"], sampled),
        note(
            "The exploiter's share of the points, and its wins/draws/losses, from openings that "
            "the learner never trained on. A copy of the target would take 50%, so a figure below "
            "that tells of the learner, not of the target."
        ),
    )


def _population() -> Node:
    exploits = read_exploits(agents_folder() / "population.json")
    alone, together = (
        mean(exploit.after.share for exploit in exploits if exploit.target.startswith(arm))
        for arm in ("self-play", "population")
    )
    return section(
        "Does training against a population help?",
        prose(
            "Small Double DQN agents learned from equally many moves of their own, by plain "
            "self-play, or also against past selves and their exploiters, most often those that "
            f"beat them. The learner then took {percent(alone, 1)} of the points from the first "
            f"kind, and {percent(together, 1)} from the second. Each row is one seed: a gap "
            "between the kinds means little unless it is wider than those between the seeds."
        ),
        results_table(
            ["target", "learner, before", "learner, after"],
            [_row(exploit.target, exploit.before, exploit.after) for exploit in exploits],
        ),
    )


def _row(target: str, *scores: Score | None) -> list[str]:
    return [target, *(f"{percent(s.share, 0)} ({s})" if s else "" for s in scores)]
