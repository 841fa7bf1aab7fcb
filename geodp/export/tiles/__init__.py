"""Vector and PNG tiles, and archives of them."""
