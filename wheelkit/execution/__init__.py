"""`--run`: installs a wheel and executes it, with the host's GPU libraries hidden or shown.

A "run" tries one wheel in one `Setting`. It installs the wheel in a scratch environment and starts
the program in `child/` there, once for each task. What one such process did is a `Session`, which
`observing/` turns into findings.
"""
