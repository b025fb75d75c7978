"""Which texts of a document and of its translation belong together.

texts       What is known of a text, and a link between some texts of each side.
evidence    How alike two texts are: by their letters, by a translator, or by an encoder.
features    What speaks for a link, as numbers. `weights` says how much each counts.
lattice     All the ways through two documents, and the probability of each link.
aligner     The search, from coarse to fine.
moves       Pairs that stand in another order.
sentences   By segment, and then by sentence.
"""
