"""What a wheel requires, which libraries that may supply, and the requirements that repair adds."""
