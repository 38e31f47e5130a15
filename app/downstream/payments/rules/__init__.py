"""Pure decisions about paying, and about the downstream path."""
