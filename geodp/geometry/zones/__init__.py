"""Users' own zones: the public list that a release holds, and the ways to find a row's zone."""
