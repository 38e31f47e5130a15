"""Calling addresses that a tenant has chosen, without letting them lead into the operator's own network."""
