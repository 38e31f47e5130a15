"""From a token to an actor, and what an actor may see and decide."""
