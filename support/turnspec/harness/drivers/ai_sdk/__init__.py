"""The AI SDK's UI message stream: its driver, its grammar, and its stored messages."""
