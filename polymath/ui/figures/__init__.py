"""The page's charts. They take plain data and know nothing of the layout."""
