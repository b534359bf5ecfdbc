"""The only code that knows AnsibleModule.

`run_change` and `run_query` turn a module's argument `Spec` into a run of the engine, and its outcome into a result.
"""
