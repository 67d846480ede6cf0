"""The Word2Vec-ESN study."""
