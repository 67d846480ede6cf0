"""Objectives made from code that was not written for papertune."""
