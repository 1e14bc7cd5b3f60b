"""Spans, samples, protocols, statistics and signatures."""
