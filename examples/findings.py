"""Reproduce the tables of docs/lab.md.

python examples/findings.py            2-head, with the range over three other seeds
python examples/findings.py --write    the same, written into the page
python examples/findings.py MODEL      the same tables for any one model
"""

import argparse
import hashlib
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import tictacformer
from tictacformer import interpret
from tictacformer.formatting import percent
from tictacformer.interpret.circuit.claims import aims
from tictacformer.interpret.circuit.groups import GROUPS
from tictacformer.interpret.circuit.surrogates import BEST
from tictacformer.interpret.skills import BLOCKS, DEEP_WINS, LEGAL, WINS

PAGE = Path(__file__).parent.parent / "docs" / "lab.md"
SEEDS = sorted(Path(__file__).with_name("seeds").glob("seed-*.safetensors"))
HOLDOUTS = sorted(Path(__file__).with_name("seeds").glob("holdout-*.safetensors"))

circuit_of = cache(interpret.fit_circuit)


def columns(rows, names):
    return {row: {name: found[name] for name in names} for row, found in rows.items()}


@cache
def checked(model, topic):
    return interpret.check_circuit(circuit_of(model), topic)


def heads(model):
    return {
        f"head {head}": {
            **{f"age {age}": profile.by_age[age] for age in range(6)},
            "faded": profile.faded,
        }
        for head, profile in enumerate(interpret.attention_profile(model))
    }


def attention(model):
    return columns({**checked(model, "ages"), **checked(model, "sum")}, [BEST])


def reading(model):
    rows = checked(model, "reading")
    wrong = {"squares": "square", "sides": "side", "places": "position"}
    return {
        part: {f"wrong {word}": rows[f"{part}, wrong {key}"][BEST] for key, word in wrong.items()}
        for part in ("query", "keys", "values")
    }


def probes(model):
    rows = defaultdict(dict)
    for target in ("owner", "age"):
        probe = interpret.fit_probes(model, target)["attention"]
        effect = interpret.steering_effect(model, probe)
        rows["a probe for each side reads"][target] = probe.accuracy
        rows["one for both sides reads"][target] = probe.pooled_accuracy
        rows["control: an untrained model"][target] = probe.untrained_accuracy
        rows["steering changes the move"][target] = effect["probe"]
        rows["control: a random vector"][target] = effect["random"]
    return rows


def neurons(model):
    return columns(checked(model, "neurons"), [LEGAL, WINS, BLOCKS, BEST])


def directions(model):
    return {claim: {"entries": rate} for claim, rate in aims(circuit_of(model)).items()}


def groups(model):
    rows = checked(model, "groups")
    tests = {
        "the group": "the group",
        "control: as many at random": "control for the group",
        "its first 16": "its leaders",
        "control: 16 at random": "control for its leaders",
    }
    return {
        name: {
            "neurons": rows[f"{name}: the group"]["neurons"],
            **{column: rows[f"{name}: {row}"][skill] for column, row in tests.items()},
        }
        for name, skill in GROUPS.items()
    }


def memory(checkpoint):
    return columns(interpret.seen_and_unseen(checkpoint), [WINS, BLOCKS, *DEEP_WINS])


MEASURES = {
    measure.__name__: measure
    for measure in (heads, attention, reading, probes, neurons, directions, groups)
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
    yield "weights", f"The SHA-256 of these models' weights begins `{weights_hash()}`."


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
