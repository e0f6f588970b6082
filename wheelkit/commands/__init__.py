"""Each command over a batch of inputs, for the CLI, the Action and the API alike.

Each is imported when it runs, which keeps the others' start quick.
"""
