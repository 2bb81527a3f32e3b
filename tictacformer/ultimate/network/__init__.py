"""The network: what it sees (`observations`), its `layers`, and a `search` that it guides."""
