atajo_library(sql
  SOURCES account_store.cpp catalogue.cpp
  EMBED accounts.sql catalogue.sql
  PUBLIC atajo::links)

atajo_library(sql_reviews
  SOURCES review_store.cpp
  EMBED reviews.sql
  PUBLIC atajo::links)
