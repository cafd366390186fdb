"""One rule for reading each column: learned once, and replayed cell by cell."""
