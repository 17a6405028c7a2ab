"""The Redis side: each run's log, the queues, and the leases."""
