"""Plans the repair of a wheel in stages, each a function from a model to a step."""
