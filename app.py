"""The app: `streamlit run app.py`, or `tictacformer app` from any folder.

Its pages are in tictacformer/ui/views.
"""

from tictacformer.ui.main import main

main()
