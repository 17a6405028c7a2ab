"""What keeps a backend's command from real keys, real databases and real hosts."""
