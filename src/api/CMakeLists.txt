atajo_library(api
  SOURCES analytics_routes.cpp click_routes.cpp gateway.cpp identity.cpp link_routes.cpp query.cpp
          redirects.cpp replies.cpp service_routes.cpp visit.cpp
  EMBED openapi.json page.html
  PUBLIC atajo::clicks atajo::http atajo::links)
