"""A wheel's members, metadata and RECORD: reading them, and writing a changed copy."""
