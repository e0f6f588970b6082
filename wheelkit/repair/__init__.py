"""Plans the repair of a wheel, applies the plan and verifies the result."""
