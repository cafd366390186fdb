"""Solvers and tests on bare arrays. Nothing here knows of column names or prints."""
