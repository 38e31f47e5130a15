"""The pages under /app. They call the same services as the API, through the same gateway."""
