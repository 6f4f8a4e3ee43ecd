"""Shared limits and limits by key."""
