class RecoveryFailed(Exception):
    """Names the cause and what to do about it, and quotes neither a secret nor a row."""
