"""The parts of a report, each written once as plain blocks that any view can show."""
