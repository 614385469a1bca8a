"""Getting a table: a study of one model, the cache, and what a measurement depends on."""
