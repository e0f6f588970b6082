"""The libraries of the machine that repairs a wheel, and where they came from."""
