"""Where bundled libraries came from: the SBOM and their licence texts."""
