"""The APIs of classic, KIP-848, share and streams groups. They return `Group`, `Position` and `Readers`."""
