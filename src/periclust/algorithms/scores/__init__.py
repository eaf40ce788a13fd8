"""How good a clustering is, and how alike two are."""
