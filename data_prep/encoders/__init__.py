"""Pretrained Hugging Face encoders: finding one, running it, and keeping what it gives."""
