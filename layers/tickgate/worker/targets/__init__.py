"""The targets beyond Python. Each module is imported when a task first needs it."""
