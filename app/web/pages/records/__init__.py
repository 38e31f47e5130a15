"""Legal holds, retention policies and erasure."""
