"""What a scenario can do and look at only on a backend that follows turnspec's HTTP contract."""
