"""Documents, their drafts and their sealed versions."""
