"""The steps of a solve that are particular to markets in which most values are 0."""
