"""The store on PostgreSQL, which several daemons share. Importing this needs psycopg."""
