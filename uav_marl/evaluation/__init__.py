"""Paired episodes, and what is made of them: statistics, figures and reports."""
