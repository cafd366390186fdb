"""Views of results: the terminal summary, the HTML report, the Word file and the figures."""
