"""Tools that the suite serves to a backend, so that it knows when one really ran, and can hold or fail it."""
