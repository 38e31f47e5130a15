"""What reads the database: gathering a dossier, and inspecting a whole ledger."""
