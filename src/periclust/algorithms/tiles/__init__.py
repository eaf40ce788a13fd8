"""DBSCAN in pieces: cut space into tiles with halos, cluster each, and link their labels."""
