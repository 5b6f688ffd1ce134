atajo_library(sqlite
  SOURCES connection.cpp database.cpp migrate.cpp
  PUBLIC atajo::telemetry
  PRIVATE SQLite::SQLite3)
