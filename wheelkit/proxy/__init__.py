"""What proxies have in common on ELF and PE: their description, table and code, and the hook.

A "proxy" is a small generated library that a binary links in place of a real one, such as
libcublas. It exports the functions that the binary uses, so the binary loads even where the real
library is missing. The "hook" is a compiled library that proxies call. On a function's first call,
it loads the real library, or makes the call fail if it cannot.
"""
