"""One Streamlit component draws every board, tensor and table.

A view builds a tree of nodes (`nodes.py` and its neighbours) and hands it to `scene`. The browser
patches its last drawing to match (`web/app/scene.js`), so nothing blinks, and text is only ever
text.
"""
