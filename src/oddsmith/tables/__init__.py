"""Files and data frames to typed columns, with a log of what was done."""
