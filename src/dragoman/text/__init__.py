"""Text on its way in and out: lines, sentences and subwords."""
