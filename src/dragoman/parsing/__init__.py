"""Constituency parsing (section 6.3): the search for a tree, its score, and its picture."""
