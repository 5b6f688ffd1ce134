atajo_library(sqlite
  SOURCES connection.cpp database.cpp link_store.cpp migrate.cpp stores.cpp
  EMBED links.sql schemas.sql
  PUBLIC atajo::links
  PRIVATE atajo::sql atajo::sql_reviews SQLite::SQLite3)
