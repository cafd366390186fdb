"""From dated tables, such as visits and results, to one row a patient."""
