"""The network: its input features (`observations`), its `layers`, and MCTS (`search`)."""
