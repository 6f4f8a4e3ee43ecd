"""The test kit, made concurrent: every invocation is an actor that can be stalled or killed."""
