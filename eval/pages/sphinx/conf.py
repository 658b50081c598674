"""Sphinx configuration of the sample site."""

project: str = "Ledgerline"
html_theme: str = "furo"
