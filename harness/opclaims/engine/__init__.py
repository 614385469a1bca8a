"""Load a model, run prompts under edits, read out.

Axis names used in every shape annotation:

    variant    one prompt under one set of edits
    node       one token of a prefix tree
    layer      the output of one block, zero-based
    width      the residual stream's dimension
    operand, operator    the rows and columns of a grid
    pair       one contrastive NLI pair
"""
