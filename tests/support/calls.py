"""Watches the calls of a function, for the tests that count work."""


def record_calls(monkeypatch, module, name):
    """Returns the list to which the positional arguments of each call are added."""
    calls = []
    real = getattr(module, name)

    def recording(*arguments, **keywords):
        calls.append(arguments)
        return real(*arguments, **keywords)

    monkeypatch.setattr(module, name, recording)
    return calls
