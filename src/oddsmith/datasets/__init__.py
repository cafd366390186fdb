"""The demo data and the simulated cohorts."""
