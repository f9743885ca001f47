"""Whole-process timings on histories that the real engines record, beside each engine's own replay."""
