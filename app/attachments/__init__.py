"""Files that belong to a document."""
