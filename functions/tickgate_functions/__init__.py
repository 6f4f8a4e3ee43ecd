"""One thin handler for each Lambda function. Each builds what it needs on its first call."""
