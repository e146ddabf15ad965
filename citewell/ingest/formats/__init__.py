"""Converters from the formats that people save to Markdown, one module a format."""
