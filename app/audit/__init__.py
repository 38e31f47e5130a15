"""The append-only ledger. Each entry is hash-chained to the one before it about the same subject."""
