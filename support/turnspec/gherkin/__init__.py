"""Reading feature files as people type them, and telling an author's mistake from a backend's fault."""
