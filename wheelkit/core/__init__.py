"""What every layer shares: errors, results, the model of a binary, splices and wording."""
