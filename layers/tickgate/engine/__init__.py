"""The firing path, in order: `tick`, `acquire`, `round`, `shift`. Each is one bounded pass."""
