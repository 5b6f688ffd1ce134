atajo_library(accounts
  SOURCES accounts.cpp limits.cpp rate_limiter.cpp
  PUBLIC atajo::telemetry)
