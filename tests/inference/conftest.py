from tests.tree_fixtures import dense, random_boxes, random_tree, release_of  # noqa: F401
