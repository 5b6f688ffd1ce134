#pragma once

#include <array>

#include "api/pages/page.h"
#include "links/link.h"

namespace atajo::api {

/// A page that holds no user's text, written once in each language.
class Notice {
 public:
  /// `page` lacks its language and content.
  Notice(Page page, const Phrase& content);

  /// In the visitor's language. It allocates nothing.
  [[nodiscard]] const http::Response& to(const http::Request& request) const {
    return responses_.at(std::to_underlying(language_of(request)));
  }

 private:
  std::array<http::Response, 2> responses_;
};

/// What a visitor gets in place of a redirect.
class Notices {
 public:
  Notices();

  /// Google's attribution appears exactly when one of its services was the reason.
  [[nodiscard]] const Notice& blocked(Bar bar) const;

  const Notice not_found;
  const Notice unavailable;
  const Notice limited;
  const Notice held;

 private:
  const Notice blocked_;
  const Notice safe_browsing_;
  const Notice web_risk_;
};

}  // namespace atajo::api
