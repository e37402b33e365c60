"""Measure kfdad beside its baselines on a survey, and show the result."""
