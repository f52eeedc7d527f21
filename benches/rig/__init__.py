"""What the parts share: the API, the servers, the load and the report."""
