"""From a store, or an export of FDA's dashboard, to one row a case."""
