"""Questions about a wheel's binaries that both `check` and `repair` ask of the model."""
