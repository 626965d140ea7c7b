"""Records what each value of one test was made from, and walks that back from the failure.

The recording keeps objects alive, which a test can notice. If the test then ends otherwise, the
traceback stands in for it. Libraries are not followed inside: a result of theirs leads back to the
arguments that held the same object or text, or else to all of them. Of the work done on import,
only the statements that set a constant are known.
"""
