"""Each command over a batch of inputs, for the CLI, the Action and the API alike."""
