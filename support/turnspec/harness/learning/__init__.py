"""What `turnspec init` does: it works out the turnspec.toml that fits a backend, by asking it."""
