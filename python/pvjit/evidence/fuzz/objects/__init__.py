"""Programs on instances, containers, handlers and generators, for speculation."""
