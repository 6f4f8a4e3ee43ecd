"""Every route, command and handler, worst first: python -m benchmarks.interfaces"""
