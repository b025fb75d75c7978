"""The review list: every segment with its translation and doubts, the worst first.

entries     What it says of a segment, and in which order.
tables      It as CSV and as JSON Lines. `page` writes it as HTML.
decisions   Its file, and the corrections and approvals that people type into that.
tally       The line of counts that ends a command.
"""
