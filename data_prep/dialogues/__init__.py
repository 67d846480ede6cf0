"""Dialogues with the user's goal after each turn."""
