"""The network, and the fast routines that stand in for its plain functions."""
