"""From a table to the rows of a study: roles, the outcome, guards and encoding."""
