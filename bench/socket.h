#pragma once

#include <netinet/in.h>
#include <sys/epoll.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace atajo::bench {

/// The result of a system call that has to work.
template <typename Number>
Number checked(Number result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

/// A port of 127.0.0.1, the only host that the benchmarks use.
union Loopback {
  explicit Loopback(std::uint16_t port)
      : v4{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}} {}

  sockaddr_in v4;
  sockaddr any;
};

inline void watch(int epoll, int socket, std::uint64_t tag) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = tag}};
  checked(epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
}

}  // namespace atajo::bench
