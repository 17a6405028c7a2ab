"""The opening conversation, which finds a backend's side calls, or the fault in its set-up."""
