// The most that a server on epoll could do: it takes each read for one request and sends a fixed redirect.

#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <span>
#include <stdexcept>
#include <string_view>

#include "base/quantity.h"
#include "socket.h"

namespace atajo::bench {
namespace {

constexpr std::string_view reply =
    "HTTP/1.1 302 Found\r\nDate: Tue, 05 Jan 2027 10:00:00 GMT\r\n"
    "Location: https://www.example.com/a/destination/of/the/same/length/as/the/others?n=1234567\r\n"
    "Cache-Control: private, no-store\r\nContent-Length: 0\r\n\r\n";

/// Returns whether the connection stays open. The load generator puts its Connection header last.
bool answer(int socket) {
  static std::array<char, 4096> buffer;
  const ssize_t size = recv(socket, buffer.data(), buffer.size(), 0);
  if (size < 0 && errno == EAGAIN) return true;
  const bool last =
      size <= 0 || std::string_view(buffer.data(), static_cast<std::size_t>(size)).ends_with("close\r\n\r\n");
  if (size > 0) send(socket, reply.data(), reply.size(), MSG_NOSIGNAL | (last ? MSG_MORE : 0));
  if (last) close(socket);
  return !last;
}

[[noreturn]] void serve(std::uint16_t port) {
  const int listener = checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  const int on = 1;
  checked(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  checked(setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &on, sizeof on), "setsockopt");
  const Loopback address(port);
  checked(bind(listener, &address.any, sizeof address), "bind");
  checked(listen(listener, SOMAXCONN), "listen");
  const int epoll = checked(epoll_create1(0), "epoll_create1");
  watch(epoll, listener, static_cast<std::uint64_t>(listener));

  for (std::array<epoll_event, 256> events{};;) {
    const int ready = epoll_wait(epoll, events.data(), events.size(), -1);
    for (const epoll_event& event : std::span(events.data(), static_cast<std::size_t>(std::max(ready, 0)))) {
      if (const auto socket = static_cast<int>(event.data.u64); socket != listener) {
        answer(socket);
      } else if (const int fresh = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK); fresh >= 0 && answer(fresh)) {
        watch(epoll, fresh, static_cast<std::uint64_t>(fresh));
      }
    }
  }
}

}  // namespace
}  // namespace atajo::bench

int main(int argc, char** argv) try {
  const auto port = argc == 2 ? atajo::parse_integer<std::uint16_t>(argv[1]) : std::nullopt;
  if (!port) throw std::invalid_argument("Usage: bench_no_parse PORT");
  atajo::bench::serve(*port);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
