"""Reading and writing datasets' files."""
