"""The evidence pack: a zip that docs/evidence/format.md defines."""
