"""Frozen values, and the protocols that subjects and graders follow."""
