"""Pure decisions. Each takes records and the time, and writes what it decides into a draft."""
