"""The check in the story's second download. The page copies the function, and not the imports."""

import math
import sys
from typing import Any


def check(attention: Any) -> None:
    """Try `attention` on three tokens, and say what is wrong with it."""
    query = [1.0, 2.0, 0.0, -1.0]
    keys = [[1.0, 1.0, 0.0, 0.0], [0.0, 1.0, 2.0, 1.0], [-1.0, 0.0, 1.0, 1.0]]
    # With these values, a right output starts with the three attention weights.
    values = [[1.0, 0.0, 0.0, 2.0], [0.0, 1.0, 0.0, -3.0], [0.0, 0.0, 1.0, 5.0]]
    try:
        output = attention(query, keys, values)
    except TypeError as error:
        sys.exit(f"Python says: {error}. Each key and value is a list: go number by number.")

    def near(a: float, b: float) -> bool:
        return abs(a - b) < 0.0001

    if output is None:
        sys.exit("attention returns nothing yet. Write it, and run this again.")
    if not isinstance(output, list) or not all(isinstance(n, (int, float)) for n in output):
        sys.exit("Return one list of numbers: the weighted values, added up.")
    if len(output) != 4:
        sys.exit(f"It gives {len(output)} numbers, but a value has 4. Return the mix of values.")
    if output == attention(query, keys, keys):
        sys.exit("It ignores the values. The keys only set the weights: mix the values.")
    first, second, third, last = output
    if min(first, second, third) <= 0 or not near(first + second + third, 1):
        used = [round(weight, 2) for weight in output[:3]]
        sys.exit(f"It weights the values by {used}. Softmax gives positive weights that add to 1.")
    gap = math.log(first / second)  # between their scores; the dot products are 3, 1 and -2
    if near(gap, 0):
        sys.exit("Every value gets the same weight. Score each key: dot(query, key).")
    if not near(math.log(second / third), 1.5 * gap) or gap < 0:
        sys.exit("The scores are wrong. Each starts as dot(query, key).")
    if not near(gap, 1):
        sys.exit(f"It divides the scores by {2 / gap:.3g}. Divide by the square root of len(key).")
    if not near(last, 2 * first - 3 * second + 5 * third):
        sys.exit("The weights are right. Now mix every number of the values by them.")
    print("Your attention is right. With it, the model plays:")
