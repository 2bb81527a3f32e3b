"""The browser's code: plain ES modules and stylesheets, with no build step.

This folder holds what the app and the offline page share, such as the board and `picture/`.
`app/` connects those to Streamlit, `page/` is the offline page, `story/` holds its steps, and
`model/` is the transformer that the page runs and trains.

The app serves these files as they are. The page is a single file, so it carries each module as a
`data:` URL in an import map.
"""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

FOLDER = Path(__file__).resolve().parent

_RELATIVE_PATH = re.compile(r'(?<=")\.\.?/[\w./-]+\.js(?=")')


def stylesheet(*folders: Path) -> str:
    """The shared styles, followed by those in `folders`."""
    every = (FOLDER, FOLDER / "picture", *folders)
    return "\n".join(file.read_text("utf-8") for at in every for file in sorted(at.glob("*.css")))


def import_map(entry: Path) -> dict[str, dict[str, str]]:
    """`entry` and every module that it needs, under names such as "web/page/main.js".

    Modules may not import in a circle: that would recurse here for ever.
    """
    imports: dict[str, str] = {}

    def add(file: Path) -> str:
        name = _name(file)
        if name not in imports:
            imports[name] = _data_url(file, _inline if file.stem == "worker" else add)
        return name

    add(entry)
    return {"imports": imports}


def _inline(file: Path) -> str:
    """A worker has no import map, so its modules import whole URLs."""
    return _data_url(file, _inline)


def _data_url(file: Path, resolve: Callable[[Path], str]) -> str:
    """A `data:` URL has no folder, so `resolve` gives each relative path an absolute name."""
    source = _RELATIVE_PATH.sub(
        lambda path: resolve((file.parent / path[0]).resolve()), file.read_text("utf-8")
    )
    source += f"//# sourceURL={_name(file)}"  # for stack traces and the debugger
    return "data:text/javascript," + quote(source, safe=" !$&'()*+,/:;=>@[]^`{|}")


def _name(file: Path) -> str:
    return file.relative_to(FOLDER.parent).as_posix()
