"""`--ray`: trials run on a Ray cluster, while the journal, the keys and the caps stay with the driver."""
