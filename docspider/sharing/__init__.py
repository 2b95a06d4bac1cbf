"""Manifests, and packs: a source in one file, which another machine merges without the network."""
