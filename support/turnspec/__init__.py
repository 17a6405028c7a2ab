"""An executable specification for streaming agent backends."""
