"""Out of office: the delegations that a person gives and holds."""
