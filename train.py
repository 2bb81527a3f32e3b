"""Train a model: `python train.py --variant 2-head`. The same as `tictacformer train`.

The loop is in tictacformer/training/loop.py, and what it teaches in recipes.py beside it.
"""

import sys

from tictacformer.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
