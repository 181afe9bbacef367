"""Readers and editors of file formats. An edit keeps comments and layout."""
