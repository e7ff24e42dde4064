"""`hookd ui`: the review as a live terminal screen. Only that command imports this package."""
