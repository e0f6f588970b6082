"""Whether a library can load lazily, and what a package does where it is missing."""
