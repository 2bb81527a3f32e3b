"""What Streamlit cannot draw, or cannot redraw at each move without a blink.

Each module gathers the numbers for a script in web/app/. tictacformer/pyproject.toml lists them.
"""

from typing import Any

import streamlit as st


def mount(name: str, key: str, data: dict[str, Any], **callbacks: Any) -> None:
    """Show web/app/`name`.js. With the same `key`, it is updated in place on the next run."""
    # Streamlit knows the manifest only once its server runs, so this cannot be done on import.
    component = st.components.v2.component(f"tictacformer.{name}", js=f"app/{name}.js")
    component(key=key, data=data, **callbacks)
