"""The only place that knows how operating systems differ."""
