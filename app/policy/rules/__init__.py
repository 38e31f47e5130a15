"""Pure decisions about policy."""
