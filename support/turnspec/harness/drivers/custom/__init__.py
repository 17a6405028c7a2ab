"""A protocol that a TOML file describes: turnspec.toml itself, or one of those in this folder."""
