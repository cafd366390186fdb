"""Options to checks to fits to validation to results."""
