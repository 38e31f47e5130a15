"""Evidence packs, exports, retention and legal holds."""
