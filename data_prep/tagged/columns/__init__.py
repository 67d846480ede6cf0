"""What a column file's lines hold.

`grid` splits them into cells, and `layout` decides from all of those what the columns are.
"""
