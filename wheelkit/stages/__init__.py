"""What all stages of a repair share: the plan, its output, and each platform's part in it."""
