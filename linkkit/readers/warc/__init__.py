"""Web archives, and the HTTP and HTML inside them."""
