"""How good a set of risks is: discrimination, calibration, classification and net benefit."""
