"""The scores of the Fisher market's episodes, and what is recorded in play to find them."""
