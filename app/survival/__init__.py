"""The ledger and the statistics, free of the web and the database.

Modules say `import scipy`, which loads each of its parts on first use. Naming a part in the import
would cost every command and the web process its time and memory.
"""
