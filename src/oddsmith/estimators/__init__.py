"""scikit-learn faces on the methods."""
