"""Reads which versions a software project depends on, from its lock and build files. It runs none of them."""

from docspider.projects.project import Dependencies, Dependency, Project

__all__ = ["Dependencies", "Dependency", "Project"]
