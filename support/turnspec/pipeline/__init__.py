"""The reference backend: API, workers, Redis log and stores."""
