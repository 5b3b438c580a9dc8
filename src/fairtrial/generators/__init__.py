"""Seeded test documents, and transforms that make any document harder to read."""
