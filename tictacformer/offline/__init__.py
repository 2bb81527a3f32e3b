"""The offline page: one HTML file that tells how a model plays, with no Python and no network.

`page.py` writes it, with the measurements of `story.py` and the GPT-2 of `recording.py`. What runs
in the browser is in `web/page/` and `web/story/`.
"""

from tictacformer.offline.page import open_models, page_html
from tictacformer.offline.reproduction import why_not_reproduced

__all__ = ["open_models", "page_html", "why_not_reproduced"]
