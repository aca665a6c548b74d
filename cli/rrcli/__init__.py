"""The rrdata and rrtrain commands: they parse, call the library and print."""
