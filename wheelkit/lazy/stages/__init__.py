"""The stages that make imports lazy, and add the proxies and Python modules that go with them."""
