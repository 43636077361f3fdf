"""Reading launch files, in TOML or in the format of Oclgrind."""
