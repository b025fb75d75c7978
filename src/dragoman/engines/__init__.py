"""The steppers that run a model for the search."""
