"""Sending what changes a project: the retry loop, the journal, and the order in which places are tried."""
