"""The neural models and the nodes that run them."""
