"""What follows an approval: webhooks, acknowledgements and payment releases."""
