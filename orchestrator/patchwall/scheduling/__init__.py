"""What runs when: attempts, leases, the token ledger and recovery."""
