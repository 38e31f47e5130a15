"""Finding what is stuck or inconsistent, repairing it on the record, and pruning what has expired."""
