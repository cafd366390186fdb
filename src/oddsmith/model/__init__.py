"""The model file: its schema and its scorer."""
