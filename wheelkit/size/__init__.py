"""Making a wheel smaller, and saying where its bytes go."""
