"""Transactions, and the storage every module shares: idempotency records, erasable content and leased jobs."""
