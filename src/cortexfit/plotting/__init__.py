"""Figure style and panel layout."""
