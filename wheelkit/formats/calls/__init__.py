"""Which imports a binary's constructors and destructors may call, going by its machine code."""
