"""What scores do and do not show. It knows nothing else of papertune."""
