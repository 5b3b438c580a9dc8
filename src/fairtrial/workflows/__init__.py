"""One function for each job, wiring the layers below. The package exports these as its API."""
