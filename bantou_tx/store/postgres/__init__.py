"""The store on PostgreSQL, which several daemons share. All but `driver` need psycopg."""
