"""The steps that every changing module takes: read, plan, guard, validate, apply and confirm.

A feature provides a `Resource`, the `Engine` runs it, and the `Session` holds what one run has to work with.
"""
