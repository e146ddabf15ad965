"""Workbooks, their macros, and delimited text."""
