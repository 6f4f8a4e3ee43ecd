"""Tickgate beside DBOS, Quartz and APScheduler: python -m benchmarks.peers"""
