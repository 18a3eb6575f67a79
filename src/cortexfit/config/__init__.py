"""The typed, closed config schema and its loader. Importing it loads no numerical library."""
