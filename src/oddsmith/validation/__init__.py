"""Rerunning a whole recipe in resamples, and judging it on the rows it did not see."""
