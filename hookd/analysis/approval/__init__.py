"""Proves that a call only reads inside its project.

The rest of the analysis looks for what a call may do, and guesses where it must. Here a guess
would be a grant, so each step accepts only what it knows, and raises `NotApproved` for the rest.
"""
