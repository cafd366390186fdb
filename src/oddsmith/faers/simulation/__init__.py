"""Simulated quarters in each of FDA's layouts, with the true cohort known."""
