"""Measurements against fakecloud. None of this runs in the tests."""
