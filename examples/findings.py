"""Reproduce docs/findings.md: `python examples/findings.py [MODEL]`."""

import sys

import tictacformer
from tictacformer import interpret
from tictacformer.interpret import EdgeOff, HeadOff, NeuronOff

model = tictacformer.load(sys.argv[1] if len(sys.argv) > 1 else "2-head")
SKILLS = ("plays legally", "takes a win", "blocks a threat", "wins in 7 or more")


def print_skills(changes: dict[str, list[EdgeOff | HeadOff]]) -> None:
    print(f"{'':12}" + "".join(f"{skill:>19}" for skill in SKILLS))
    for name, change in changes.items():
        skills = interpret.measure_skills(model, *change)
        print(f"{name:12}" + "".join(f"{skills[skill]:19.1%}" for skill in SKILLS))
    print()


# 1. Does it ignore the moves that have faded?
for head, profile in enumerate(interpret.attention_profile(model)):
    print(f"head {head}: {profile.faded:.1%} of its attention is on faded moves")
print_skills({"unchanged": [], "faded hidden": [EdgeOff(back) for back in range(6, 16)]})

# 2. Which marks does each skill need?
print_skills({f"age {age} hidden": [EdgeOff(age)] for age in range(6)})

# 3. What does the stream say about a square?
for target in ("owner", "age"):
    probe = interpret.fit_probes(model, target)["attention"]
    effect = interpret.steering_effect(model, probe)
    print(
        f"{target}: read at {probe.accuracy:.1%} (untrained {probe.untrained_accuracy:.1%}); "
        f"a push changes {effect['probe']:.1%} of moves (random {effect['random']:.1%})"
    )
print()

# 4. Is any neuron easy to read?
if model.config.mlp:
    neurons = interpret.survey_neurons(model)
    clearest = max(neurons, key=lambda neuron: max(map(abs, neuron.correlations.values())))
    fact, strength = next(iter(clearest.correlations.items()))
    lowered = [tictacformer.TOKEN_NAMES[token] for token in sorted(clearest.promotes.argsort()[:2])]
    print(f"neuron {clearest.index}: {strength:+.2f} with '{fact}'; lowers {' and '.join(lowered)}")
    rates = interpret.rates_with(model, NeuronOff(clearest.index))
    print(f"without it: legal {rates.legal:.1%}, safe {rates.safe:.1%}")
    for theme in ("a win", "a threat"):
        about = (c for n in neurons for fact, c in n.correlations.items() if fact.startswith(theme))
        print(f"strongest correlation of any neuron with {theme}: {max(map(abs, about)):.2f}")
    print()

# 5. Does each head have a job of its own?
print_skills({f"head {head} off": [HeadOff(head)] for head in range(model.config.heads)})
