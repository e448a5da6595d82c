"""Pure: from scored wells to LC50, EC50 and the teratogenic index.

Modules say `import scipy`, as those of `app.survival` do, so that its parts load on first use.
"""
