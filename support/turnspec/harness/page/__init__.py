"""A product's own page as a client of the engine. Playwright is imported only when a browser is opened."""
