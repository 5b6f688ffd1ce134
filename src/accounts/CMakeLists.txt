atajo_library(accounts
  SOURCES accounts.cpp
  PUBLIC atajo::base)
