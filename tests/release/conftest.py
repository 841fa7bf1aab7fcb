from tests.tree_fixtures import brute, dense, random_boxes, random_tree, release_of  # noqa: F401
