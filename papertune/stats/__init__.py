"""What scores do and do not show. It knows nothing else of papertune.

scipy.stats takes a second to import, so only the functions that need it import it.
"""
