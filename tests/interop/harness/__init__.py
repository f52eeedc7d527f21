"""Runs Strait and its peers the way a user would: as processes, through public interfaces."""
