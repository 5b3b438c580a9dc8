"""Plans, cases, skills and results into model values."""
