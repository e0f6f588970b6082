rules:
  unpinned-uses:
    config:
      policies:
        "*": hash-pin
        # Pin it too, once its commit has been checked against the repository's tag.
        pypa/gh-action-pypi-publish: ref-pin
  # It asks for `uses: $/`, which actionlint 1.7 rejects.
  self-repository:
    disable: true
