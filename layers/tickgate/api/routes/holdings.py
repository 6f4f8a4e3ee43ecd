"""Reading all that many tenants have defined, for `apply` and `export`."""
