"""Evidence packs, and checking what the ledger tells: from a pack alone, or from the database."""
