"""Self-contained pages of text, tables, charts and photos, such as the report on a detector."""
