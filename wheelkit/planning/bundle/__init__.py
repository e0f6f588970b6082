"""Which of the host's libraries go into the wheel, where, and under what names."""
