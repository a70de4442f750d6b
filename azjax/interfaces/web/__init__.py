"""The web board: a JSON API over one shared model, and the page that uses it."""
