"""The Streamlit app. It draws; every number comes from a function that a script can call."""
