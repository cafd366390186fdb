"""Files and data frames to raw cells, and tables back to files."""
