"""The release, and the format of everything it stores."""

VERSION = "0.1.0"

# Run folders and reports carry this number. Raise it only together with a migration.
FORMAT = 1
