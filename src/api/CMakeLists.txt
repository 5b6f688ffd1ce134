atajo_library(api
  SOURCES gateway.cpp identity.cpp link_routes.cpp query.cpp redirects.cpp replies.cpp service_routes.cpp
  EMBED openapi.json page.html
  PUBLIC atajo::http atajo::links)
