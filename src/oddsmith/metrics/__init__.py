"""How good a set of risks is: discrimination, calibration, classification and net benefit.

Every metric takes weights, and reads them as frequencies: a weight of 3 is three rows.
"""
