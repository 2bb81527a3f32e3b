"""The network's input: 42 binary features for each of the nine boards, from the mover's side.

    0-8     my marks                    36  I have won this board
    9-17    their marks                 37  they have won it
    18-26   cells that win it for me    38  it is drawn
    27-35   cells that win it for them  39  I may play in it
                                        40  winning it wins me the game
                                        41  winning it wins them the game

The marks in a closed board no longer matter, so they are left out.
"""

import numpy as np
from numpy.typing import NDArray

from tictacformer.games.base import LINES
from tictacformer.ultimate import rules
from tictacformer.ultimate.rules import CELLS, DRAWN, EMPTY, MINE, STATUS, THEIRS, Flags, States

FEATURE_COUNT = 42
CELL_PLANES = 4  # the first features come in this many sets of nine, one for each cell


def _completing_cells(player: int) -> Flags:
    """[pattern, cell]: the free cells in a line whose other two cells are `player`'s."""
    two_in_line = (CELLS[:, LINES] == player).sum(2) == 2
    line_has_cell = np.array([[cell in line for cell in range(9)] for line in LINES])
    cells: Flags = (two_in_line @ line_has_cell) & rules.FREE_CELLS
    return cells


_I_COMPLETE, _THEY_COMPLETE = _completing_cells(MINE), _completing_cells(THEIRS)
_IS_OPEN = (STATUS == EMPTY)[:, None]
_PATTERN_FEATURES = np.hstack(
    [
        (CELLS == MINE) & _IS_OPEN,
        (CELLS == THEIRS) & _IS_OPEN,
        _I_COMPLETE,
        _THEY_COMPLETE,
        STATUS[:, None] == [MINE, THEIRS, DRAWN],
        np.zeros((len(CELLS), 3), dtype=bool),  # these depend on the other boards
    ]
).astype(np.int8)


def observe(states: States) -> NDArray[np.int8]:
    """[games, 9, FEATURE_COUNT], each 0 or 1."""
    features = _PATTERN_FEATURES.take(states[:, :9], axis=0)
    status = STATUS.take(states[:, :9])
    big, is_open = rules.big_patterns(status), status == EMPTY
    features[:, :, 39] = rules.allowed_boards(states)
    features[:, :, 40] = _I_COMPLETE.take(big, axis=0) & is_open
    features[:, :, 41] = _THEY_COMPLETE.take(big, axis=0) & is_open
    return features
