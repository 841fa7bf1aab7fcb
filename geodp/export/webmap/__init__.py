"""The web map: one page, fed either by ``geodp serve`` or by a file beside it."""
