"""What is kept on disk: the settings, and the vaults with their aliases, peers and ledger."""
