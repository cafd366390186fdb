"""Checks for the mistakes in a table that make a model wrong.

A guard may stop the run or tell the user. Only `unusable`, `patients` and `copies` leave a column out, and they never
see the outcome: choosing columns by it would leak held-out outcomes into the validation.
"""
