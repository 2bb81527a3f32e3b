"""Stopped runs."""

from pathlib import Path
from unittest.mock import patch

from tictacformer import train
from tictacformer.runs.checkpointing import Checkpointer
from tictacformer.runs.folder import Run


def stop_at(step, config, folder, **options):
    """Train, and ask the run to stop at the first save from `step` on, as the app's button does."""
    run, usual = Run(Path(folder), config.run_name), Checkpointer.save

    def save(self, metrics):
        usual(self, metrics)
        if self.history.step >= step:
            run.ask_to_stop()

    with patch.object(Checkpointer, "save", save):
        train(config, folder, **{"device": "cpu", "progress": False, **options})
    return run
