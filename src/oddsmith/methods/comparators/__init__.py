"""Models from scikit-learn. They are compared, never saved."""
