"""End users' accounts: `registry` manages them and `vault` turns them into credentials."""
