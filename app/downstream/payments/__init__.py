"""What happens to an approval in other systems: acknowledgements, remediation cases and payment releases."""
