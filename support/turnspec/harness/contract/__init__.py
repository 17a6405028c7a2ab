"""Actions, fetches and checks that need a backend that follows turnspec's HTTP contract."""
