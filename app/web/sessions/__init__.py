"""Who a browser is signed in as. A session belongs to one tenant."""
