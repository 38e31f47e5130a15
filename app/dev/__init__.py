"""What only development needs: embedded PostgreSQL, development sign-in and the demo company."""
