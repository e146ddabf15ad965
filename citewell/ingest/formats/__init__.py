"""Converters from the formats that people save to Markdown, each with a `convert` in the module named for its format."""
