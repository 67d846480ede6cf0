"""What scores over seeds do and do not show. It knows nothing else of papertune."""
