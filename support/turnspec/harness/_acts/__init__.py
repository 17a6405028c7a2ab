"""What people and machines do in a scenario."""
