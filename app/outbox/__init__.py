"""Events, and how far each has been delivered."""
