"""Pure decisions about the directory."""
