"""The APIs behind Strait.

Each module has a `start` context manager. What it yields lets a test see what reached the API,
without relying on Strait.
"""
