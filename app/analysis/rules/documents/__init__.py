"""Every document that could be submitted, cut down to the cases that a policy can tell apart."""
