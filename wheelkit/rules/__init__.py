"""Every rule of every command, as data: a module for each family."""
