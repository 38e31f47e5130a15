"""What responses look like."""
