"""Turns every operation of a document into a tool, calls it, and checks what was sent.

Nothing here comes from Strait's own reading of a document: the rules are taken from OpenAPI,
RFC 6570 and the providers' published limits, so that a misreading on one side shows.
"""
