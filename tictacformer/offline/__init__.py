"""The story page: one HTML file that tells how a model plays, with no Python and no network.

`page.py` writes it. What runs in the browser is in `web/page/` and `web/story/`.
"""

from tictacformer.offline.page import open_models, page_html

__all__ = ["open_models", "page_html"]
