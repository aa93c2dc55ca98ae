"""Which strategy, distance and scaling suit a table, with error bars."""
