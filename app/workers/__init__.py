"""The background loops. Any number of processes may run them against one database."""
