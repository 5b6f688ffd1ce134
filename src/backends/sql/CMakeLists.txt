atajo_library(sql
  SOURCES account_store.cpp catalogue.cpp
  EMBED accounts.sql catalogue.sql
  PUBLIC atajo::links)
