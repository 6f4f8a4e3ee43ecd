"""What one round does about one shared limit."""
