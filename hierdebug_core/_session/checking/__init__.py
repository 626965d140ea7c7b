"""Answers `check`: what an edit that someone else wrote does to the tests and to other calls.

The status rests on the suite's runs alone, in which the tests that changed are repeated to rule out
luck. The review's weights were fitted on our own edits, so it never says `high` of another's.
"""
