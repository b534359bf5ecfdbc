"""What the tests share. See tests/README.md."""
