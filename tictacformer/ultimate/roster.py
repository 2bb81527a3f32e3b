"""The agents on offer: those shipped, and any trained here."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tictacformer.errors import InputError
from tictacformer.runs.folder import Metrics, Run
from tictacformer.ultimate.agents import AGENT_NAMES, Agent, agents_folder, load_agent

RUNS_FOLDER = Path("runs/ultimate")


@dataclass(frozen=True)
class Member:
    agent: Agent
    run: Run

    def history(self) -> list[Metrics]:
        """Empty for a checkpoint that was copied without its history."""
        with suppress(InputError):
            return self.run.history().rows
        return []


def read_roster(folder: Path = RUNS_FOLDER) -> dict[str, Member]:
    """Agents from `folder` are called runs/NAME. Files that cannot be opened are left out."""
    runs = {name: Run(agents_folder(), name) for name in AGENT_NAMES}
    own = (path for path in sorted(folder.glob("*.safetensors")) if not path.is_symlink())
    runs |= {f"runs/{path.stem}": Run(folder, path.stem) for path in own}
    roster = {}
    for name, run in runs.items():
        with suppress(InputError, OSError):
            stat = run.checkpoint.stat()
            roster[name] = Member(_load(run.checkpoint, (stat.st_mtime_ns, stat.st_size)), run)
    return roster


@lru_cache(maxsize=64)
def _load(path: Path, stamp: tuple[int, int]) -> Agent:
    """`stamp` changes with the file, so an agent that is still training is read again."""
    return load_agent(path)
