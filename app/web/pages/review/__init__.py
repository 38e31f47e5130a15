"""Finding a document, reading it, and acting on it."""
