"""The two papers' experiments, each run whole."""
