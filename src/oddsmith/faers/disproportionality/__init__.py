"""Signals: the reactions that a drug is reported with more often than other drugs are."""
