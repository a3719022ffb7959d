"""Tables and HTML from results."""
