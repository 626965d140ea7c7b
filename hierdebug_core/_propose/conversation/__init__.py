"""The texts of the conversation with a model: what it is told, and what its answers mean.

An edit may be a search and replace, a diff, whole definitions or a whole file. It may touch any
source file but no test, and it can't add a file.
"""
