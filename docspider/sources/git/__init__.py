"""Git repositories. `kind.py` is the source, and `remote.py` talks to the server, without a git program."""
