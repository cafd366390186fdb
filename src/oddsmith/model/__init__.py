"""The model file: its schema, its scorer and its exports."""
