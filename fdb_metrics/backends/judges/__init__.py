"""Judges for every benchmark: who answers, under which rubric, and what happens when a reply is of no use."""
