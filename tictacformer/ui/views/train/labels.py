"""Where to write each dot's label on a plot, so that it covers no other and few lines."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Spot = tuple[float, float]

LETTER_WIDTH, LINE_HEIGHT = 7.4, 17  # of `.dot-label` in train.css, with a little to spare
DOT_RADIUS = 5
PENALTY = 25  # covering a line is as bad as standing this much further from the dot


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, centre: Spot, half_width: float, half_height: float) -> "Box":
        x, y = centre
        return cls(x - half_width, y - half_height, x + half_width, y + half_height)

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def place_labels(
    labels: Sequence[str], dots: Sequence[Spot], paths: Sequence[Sequence[Spot]], area: Box
) -> list[Spot]:
    """The centre of each label. The last matters most, so it chooses first."""
    taken = [Box.around(dot, DOT_RADIUS, DOT_RADIUS) for dot in dots]
    xs, ys = _points_along(paths).T
    placed: list[tuple[Spot, Spot]] = []  # each dot so far, and its label's centre
    for label, dot in reversed(list(zip(labels, dots, strict=True))):
        half_width = LETTER_WIDTH * len(label) / 2
        options = []
        for centre in _candidates(dot, half_width, area):
            box = Box.around(centre, half_width, LINE_HEIGHT / 2)
            crosses = (
                (box.left < xs) & (xs < box.right) & (box.top < ys) & (ys < box.bottom)
            ).any()
            swapped = any(_swapped((dot, centre), other) for other in placed)
            cost = math.dist(centre, dot) + PENALTY * (crosses + 2 * swapped)
            options.append((any(map(box.overlaps, taken)), cost, centre, box))
        *_, centre, box = min(options)
        taken.append(box)
        placed.append((dot, centre))
    return [centre for _, centre in reversed(placed)]


def _swapped(one: tuple[Spot, Spot], other: tuple[Spot, Spot]) -> bool:
    """Whether, of two dots close together, the higher has the lower label."""
    (dot, label), (other_dot, other_label) = one, other
    is_close = math.dist(dot, other_dot) < 2 * LINE_HEIGHT
    return is_close and (dot[1] - other_dot[1]) * (label[1] - other_label[1]) < 0


def _candidates(dot: Spot, half_width: float, area: Box) -> list[Spot]:
    """Left of the dot, right of it or centred, and up to four lines above or below it."""
    beside, half_height = half_width + DOT_RADIUS + 2, LINE_HEIGHT / 2
    return [
        (
            min(max(dot[0] + across, area.left + half_width), area.right - half_width),
            min(
                max(dot[1] + half_height * down, area.top + half_height), area.bottom - half_height
            ),
        )
        for across in (-beside, 0, beside)
        for down in range(-8, 9)
    ]


def _points_along(paths: Sequence[Sequence[Spot]]) -> NDArray[np.float64]:
    """[n, 2] points on the lines, close enough together that no label fits between two."""
    pieces = [np.empty((0, 2))]
    for path in filter(None, paths):
        xs, ys = np.array(path).T
        travelled = np.hypot(np.diff(xs, prepend=xs[0]), np.diff(ys, prepend=ys[0])).cumsum()
        stops = np.arange(0, travelled[-1], DOT_RADIUS)
        pieces.append(np.stack([np.interp(stops, travelled, v) for v in (xs, ys)], axis=1))
    return np.concatenate(pieces)
