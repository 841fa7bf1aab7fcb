"""SEES EXACT COUNTS, RETURNS NOISY ONES. A fault here can leak; elsewhere it costs accuracy."""
