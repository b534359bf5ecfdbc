"""Parsing what users write, with one parser for each kind of value.

`Params` is what Ansible hands over, and a `Selection` chooses topics by name and pattern. `names` reads
names, `values` booleans and lists, and `files` text files.
"""
