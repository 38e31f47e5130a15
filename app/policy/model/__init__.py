"""Document content and types, the template language, and the live policy."""
