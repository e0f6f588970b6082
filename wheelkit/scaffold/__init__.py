"""What `wheelkit init` writes: a config table and a release workflow, made to fit a project."""
