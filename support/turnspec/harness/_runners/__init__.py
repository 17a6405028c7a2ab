"""What runs scenarios: the hooks for behave, and the verdict that each scenario gets."""
