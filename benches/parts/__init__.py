"""One module for each thing measured. Each has `measure(bench)`."""
