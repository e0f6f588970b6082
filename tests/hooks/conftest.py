from tests.support.targets import HOST, WINDOWS_ARM

# Unicorn has no wheel for this host, which runs ARM64 modules itself.
collect_ignore = ["test_other_architectures.py"] if HOST == WINDOWS_ARM else []
