"""The tagger on a pretrained encoder, which is the best recipe of both entity studies."""
