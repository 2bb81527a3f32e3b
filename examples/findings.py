"""Reproduce the tables of docs/findings.md.

python examples/findings.py            2-head, with the range over three other seeds
python examples/findings.py --write    the same, written into the page
python examples/findings.py MODEL      one model, which may be your own
"""

import argparse
import hashlib
import re
from functools import cache
from pathlib import Path

import tictacformer
from tictacformer import interpret
from tictacformer.formatting import percent
from tictacformer.interpret.circuit.claims import aims

PAGE = Path(__file__).parent.parent / "docs" / "findings.md"
SEEDS = sorted(Path(__file__).with_name("seeds").glob("seed-*.safetensors"))
HOLDOUTS = sorted(Path(__file__).with_name("seeds").glob("holdout-*.safetensors"))
SKILLS = ["plays legally", "takes a win", "blocks a threat", "wins in 7 or more", "plays best"]
DEEP_SKILLS = ["takes a win", "blocks a threat", "wins in 3", "wins in 5", "wins in 7 or more"]

circuit_of = cache(interpret.fit_circuit)


def columns(rows, names):
    return {
        row: {name: found[name] for name in names if name in found} for row, found in rows.items()
    }


def claims(topic):
    return lambda model: columns(
        interpret.check_circuit(circuit_of(model), topic), ["neurons", *SKILLS]
    )


def heads(model):
    return {
        f"head {head}, {side} to move": {
            **{f"age {age}": one.by_age[age] for age in range(6)},
            "faded": one.faded,
        }
        for head, profile in enumerate(interpret.attention_profile(model))
        for side, one in profile.by_side.items()
    }


def probes(model):
    rows = {}
    for target in ("owner", "age"):
        probe = interpret.fit_probes(model, target)["attention"]
        effect = interpret.steering_effect(model, probe, by_side=True)
        rows[target] = {
            "a probe for each side": probe.accuracy,
            "one for both": probe.pooled_accuracy,
            "control: untrained": probe.untrained_accuracy,
            "a push changes the move": effect["probe"],
            "control: random push": effect["random"],
        }
    return rows


def directions(model):
    return {claim: {"share of entries": share} for claim, share in aims(circuit_of(model)).items()}


def memory(checkpoint):
    return columns(interpret.seen_and_unseen(checkpoint), DEEP_SKILLS)


MEASURES = {
    "heads": heads,
    "ages": claims("ages"),
    "reading": claims("reading"),
    "sum": claims("sum"),
    "probes": probes,
    "neurons": claims("neurons"),
    "directions": directions,
    "groups": claims("groups"),
}


def spell(column, value):
    return f"{value:.0f}" if column == "neurons" else percent(value, 1).removesuffix("%")


def table(main, others=()):
    """Markdown, in per cent: `main`'s figure, and in brackets the range of the others."""

    def cell(row, column):
        values = [other[row][column] for other in others]
        ends = dict.fromkeys(spell(column, end(values)) for end in (min, max) if values)
        spread = "–".join(ends)
        if main is None:
            return spread
        return spell(column, main[row][column]) + f" ({spread})" * bool(values)

    rows = main or others[0]
    names = list(next(iter(rows.values())))
    lines = [["", *names], ["---"] * (1 + len(names))]
    lines += [[row, *(cell(row, name) for name in names)] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def weights_hash():
    """Of the weights behind the page, so that a test can tell when it is out of date."""
    total = hashlib.sha256()
    for model in ("2-head", *SEEDS, *HOLDOUTS):
        for tensor in tictacformer.load(model).state_dict().values():
            total.update(tensor.numpy().tobytes())
    return total.hexdigest()[:16]


def all_tables():
    for name, measure in MEASURES.items():
        # Which head takes which job differs from seed to seed, so a range would mean nothing.
        yield name, table(measure("2-head"), [measure(s) for s in SEEDS if name != "heads"])
    yield "memory", table(None, [memory(checkpoint) for checkpoint in HOLDOUTS])
    yield "weights", f"The SHA-256 of the weights behind these tables begins `{weights_hash()}`."


def tables_of(model):
    for name, measure in {**MEASURES, "memory": memory}.items():
        try:
            yield name, table(measure(model))
        except tictacformer.InputError as reason:
            yield name, str(reason)


def place_of(name):
    """In the page, a table follows a comment that names it."""
    return re.compile(rf"(?<=<!-- {name} -->\n\n).*?(?=\n\n|\n\Z)", re.DOTALL)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("model", nargs="?")
    either.add_argument("--write", action="store_true")
    arguments, page = parser.parse_args(), PAGE.read_text("utf-8")
    for name, text in tables_of(arguments.model) if arguments.model else all_tables():
        print(f"{name}\n\n{text}\n", flush=True)
        page = place_of(name).sub(text, page)
    if arguments.write:
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
