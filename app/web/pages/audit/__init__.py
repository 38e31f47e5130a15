"""What auditors use: the audit search, the reports, their exports, and evidence packs."""
