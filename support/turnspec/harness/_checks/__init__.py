"""What must be true afterwards. A check raises BrokenPromise, in a sentence that a reviewer can read."""
