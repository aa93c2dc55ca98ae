"""Networks that learn by competition: the nodes nearest to each row move towards it."""
