"""Readers of file formats. Each gives blocks, or raises `TranslatedError`."""
