"""How the suite speaks each protocol: the requests to make, and what its frames mean."""
