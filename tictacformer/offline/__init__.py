"""The offline page: one HTML file in which the models play, with no Python and no network.

`page.py` writes it. In the browser, `forward.js` is the model, `rules.js` the game, and `main.js`
the page. The picture and the styles are the app's own, from `ui/components/`.
"""

from tictacformer.offline.page import open_models, page_html
from tictacformer.offline.reproduction import why_not_reproduced

__all__ = ["open_models", "page_html", "why_not_reproduced"]
