"""OpenAI's two APIs, where a backend offers one of them to its own readers."""
