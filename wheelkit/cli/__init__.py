"""The command line: arguments, output and the one error handler."""
