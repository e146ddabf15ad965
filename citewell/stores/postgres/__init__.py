"""The store on a PostgreSQL server, which any number of processes and machines share."""
