"""The offline page: one HTML file in which the models play, with no Python and no network.

`page.py` writes it. What runs in the browser is in `tictacformer/web/`, from `page/main.js` on.
"""

from tictacformer.offline.page import open_models, page_html
from tictacformer.offline.reproduction import why_not_reproduced

__all__ = ["open_models", "page_html", "why_not_reproduced"]
