"""Checking the record of one document. Nothing here reads a database, so a pack and a database are judged alike."""
