"""Tables, named queries and the embedded Postgres."""
