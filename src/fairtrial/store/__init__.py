"""Run folders: one writer appends records, and anyone may read them."""
