"""`--run`: installs a wheel and executes it, with the host's GPU libraries hidden or shown."""
