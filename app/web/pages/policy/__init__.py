"""Pages for those who write, test and publish the policy."""
