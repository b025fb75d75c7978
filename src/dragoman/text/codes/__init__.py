"""The patterns and rules by which `protected.protect` tells syntax from words."""
