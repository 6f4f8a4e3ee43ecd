"""The process in which jobs run. It knows nothing of the table."""
