#include "backends/curl/client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace atajo::curl {
namespace {

using Easy = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using Multi = std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)>;

struct Transfer {
  Easy easy{curl_easy_init(), curl_easy_cleanup};
  std::string url;
  Deadline deadline;
  HttpClient::Done done;
  std::string body;
};

std::size_t take_bytes(char* bytes, std::size_t /*one*/, std::size_t size, void* into) {
  std::string& body = *static_cast<std::string*>(into);
  if (body.size() + size > HttpClient::largest_body) return CURL_WRITEFUNC_ERROR;
  body.append(bytes, size);
  return size;
}

void configure(Transfer& transfer) {
  CURL* easy = transfer.easy.get();
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(transfer.deadline - std::chrono::steady_clock::now());
  curl_easy_setopt(easy, CURLOPT_URL, transfer.url.c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "Atajo");
  // To libcurl, 0 is no limit.
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  // Otherwise a request that times out in DNS holds up this thread until the resolver gives up.
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
  // A burst should share one handshake. Only TLS tells early whether the server speaks HTTP/2.
  curl_easy_setopt(easy, CURLOPT_PIPEWAIT, transfer.url.starts_with("https:") ? 1L : 0L);
  // Timeouts don't close a shared connection, so one that went dead silently must age out.
  curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, 120L);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_bytes);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer.body);
}

Result<HttpClient::Reply> outcome(Transfer& transfer, CURLcode code) {
  if (code == CURLE_WRITE_ERROR) return unavailable("The answer is too large.");
  // libcurl's fuller messages may cite the URL.
  if (code != CURLE_OK) return unavailable(fmt::format("{}.", curl_easy_strerror(code)));
  long status = 0;
  const char* type = nullptr;
  curl_easy_getinfo(transfer.easy.get(), CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(transfer.easy.get(), CURLINFO_CONTENT_TYPE, &type);
  return HttpClient::Reply{.status = static_cast<unsigned>(status),
                           .content_type = type != nullptr ? type : "",
                           .body = std::move(transfer.body)};
}

class Client final : public HttpClient {
 public:
  explicit Client(Multi multi) : multi_(std::move(multi)) {
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 64L);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  void get(std::string url, Deadline deadline, Done done) override {
    if (in_progress_++ >= most_requests) {
      --in_progress_;
      done(unavailable("Too many requests are waiting for an answer."));
      return;
    }
    auto transfer = std::make_unique<Transfer>();
    transfer->url = std::move(url);
    transfer->deadline = deadline;
    transfer->done = std::move(done);
    {
      const std::scoped_lock lock(mutex_);
      arrived_.push_back(std::move(transfer));
    }
    curl_multi_wakeup(multi_.get());
  }

 private:
  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_.get()); });
    while (!stop.stop_requested()) {
      start_arrivals();
      int running = 0;
      curl_multi_perform(multi_.get(), &running);
      finish_ended();
      curl_multi_poll(multi_.get(), nullptr, 0, 60'000, nullptr);
    }
    for (const auto& [easy, transfer] : active_) curl_multi_remove_handle(multi_.get(), easy);
  }

  void start_arrivals() {
    std::vector<std::unique_ptr<Transfer>> arrived;
    {
      const std::scoped_lock lock(mutex_);
      arrived.swap(arrived_);
    }
    for (std::unique_ptr<Transfer>& transfer : arrived) {
      CURL* easy = transfer->easy.get();
      configure(*transfer);
      if (curl_multi_add_handle(multi_.get(), easy) == CURLM_OK) {
        active_.emplace(easy, std::move(transfer));
      } else {
        finish(*transfer, CURLE_FAILED_INIT);
      }
    }
  }

  void finish_ended() {
    int queued = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &queued)) {
      const CURLcode code = message->data.result;
      const auto ended = active_.extract(message->easy_handle);
      curl_multi_remove_handle(multi_.get(), ended.key());
      finish(*ended.mapped(), code);
    }
  }

  void finish(Transfer& transfer, CURLcode code) {
    --in_progress_;
    transfer.done(outcome(transfer, code));
  }

  const Multi multi_;
  std::atomic<std::size_t> in_progress_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Transfer>> arrived_;
  std::map<CURL*, std::unique_ptr<Transfer>> active_;  ///< The thread's own.
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpClient>> open_client() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  Multi multi(started == CURLE_OK ? curl_multi_init() : nullptr, curl_multi_cleanup);
  if (!multi) return unavailable("libcurl could not start.");
  return std::make_unique<Client>(std::move(multi));
}

}  // namespace atajo::curl
