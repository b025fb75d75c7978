"""Experiments that train or score many models: ablations, and scores by sentence length."""
