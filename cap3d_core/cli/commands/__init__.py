"""One module per command, holding a function of the same name.

Each imports its heavy parts inside that function, so that `--help` stays quick.
"""
