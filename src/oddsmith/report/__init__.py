"""Views of results: terminal, charts, HTML and Word. No statistics are computed here."""
