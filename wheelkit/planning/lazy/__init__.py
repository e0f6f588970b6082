"""Which imports become lazy, and the proxies and metadata that go with that."""
