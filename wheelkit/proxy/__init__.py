"""What a proxy is in both formats: its description, its tables, its code and the hook."""
