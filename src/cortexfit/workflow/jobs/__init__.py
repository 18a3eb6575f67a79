"""For each kind of study: its jobs' wildcard values and settings, which the rules look up."""
