"""Use cases: releasing and voiding payments, acknowledging, and remediation."""
