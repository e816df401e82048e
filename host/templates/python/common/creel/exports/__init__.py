"""Joins `app` to the bindings that componentize-py generates from wit/."""
