#include "traffic.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "socket.h"

namespace atajo::bench {
namespace {

/// The file stays mapped until the program ends.
std::vector<std::string_view> read_lines(const std::string& path) {
  const Descriptor file(checked(open(path.c_str(), O_RDONLY), path.c_str()));
  const std::size_t size = std::filesystem::file_size(path);
  const void* text = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
  checked(text == MAP_FAILED ? -1 : 0, path.c_str());
  return split(trim({static_cast<const char*>(text), size}), '\n');
}

std::string_view code_of(std::string_view link) { return link.substr(0, link.find(',')); }
std::string_view url_of(std::string_view link) { return link.substr(link.find(',') + 1); }

}  // namespace

Traffic::Traffic(Options options)
    : options_(std::move(options)), links_(read_lines(options_.links)), random_(options_.seed) {
  links_.erase(links_.begin());
  if (links_.empty()) throw std::runtime_error(options_.links + " has no links.");
  for (const std::string_view line : read_lines(options_.visitors)) {
    std::string& rest = visitors_.emplace_back(" HTTP/1.1\r\nHost: s.example\r\n");
    for (const std::string_view header : split(line, '\t')) rest.append(header).append("\r\n");
    rest += options_.close ? "Connection: close\r\n" : "Connection: keep-alive\r\n";
  }
  if (options_.zipf > 0) {
    double total = 0;
    for (std::size_t rank = 1; rank <= links_.size(); ++rank) {
      popularity_.push_back(total += std::pow(static_cast<double>(rank), -options_.zipf));
    }
  }
}

std::size_t Traffic::pick_link() {
  if (popularity_.empty()) return random_() % links_.size();
  const double point = std::uniform_real_distribution<>(0, popularity_.back())(random_);
  return static_cast<std::size_t>(std::ranges::lower_bound(popularity_, point) - popularity_.begin());
}

std::size_t Traffic::next(std::string& request) {
  const std::size_t link = pick_link();
  const std::string& rest = visitors_[random_() % visitors_.size()];
  if (options_.key.empty()) {
    request.assign("GET /").append(code_of(links_[link])).append(rest).append("\r\n");
  } else {
    const std::string body = fmt::format(R"({{"long_url":"{}"}})", url_of(links_[link]));
    request = fmt::format("POST /api/v1/links{}Authorization: Bearer {}\r\nContent-Length: {}\r\n\r\n{}", rest,
                          options_.key, body.size(), body);
  }
  return link;
}

void Traffic::check(std::size_t link, std::string_view reply) {
  const bool redirect = options_.key.empty();
  bool right = reply.starts_with(redirect ? "HTTP/1.1 302" : "HTTP/1.1 201");
  if (redirect && options_.check_locations && replies_++ % 16 == 0) {
    right = right && reply.contains(fmt::format("\r\nLocation: {}\r\n", url_of(links_[link])));
    ++locations_checked_;
  }
  if (!right) throw std::runtime_error(fmt::format("A wrong reply for {}:\n{}", links_[link], reply));
}

}  // namespace atajo::bench
