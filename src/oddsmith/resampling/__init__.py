"""Folds, bootstrap draws and balanced samples, each as a vector of case weights."""
