"""Definitions as files: `apply`, `export` and `import`."""
